import { randomUUID } from "node:crypto";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { CustomerGrant } from "../../billing/wire/usage.ts";
import { confirm, show, table } from "../common/output.ts";
import { defaultCommand, followPages, type ListOptions, moreLine, remote, when, withListOptions } from "./common.ts";
import { checkRecipient } from "./recipient.ts";
import { parseExpiry } from "./times.ts";

interface CreateOptions {
  amount?: number;
  product?: boolean;
  expires?: string;
  reason?: string;
  idempotencyKey?: string;
}

function parseAmount(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1.");
}

function whatItGives({ key, amount, productKey }: CustomerGrant): string {
  if (productKey !== null) return `the product ${productKey}`;
  return amount === null ? `${key}` : `${amount} ${key}`;
}

const grantTable = (grants: CustomerGrant[]): string[] =>
  table(
    grants,
    {
      created: ({ createdAt }) => when(createdAt),
      id: ({ id }) => id,
      gives: whatItGives,
      status: ({ status }) => status,
      expires: ({ expiresAt }) => when(expiresAt),
      reason: ({ reason }) => reason,
    },
    "No grants.",
  );

function describe(grant: CustomerGrant): string {
  const { id, customerId, status, expiresAt } = grant;
  if (status !== "active") return `${id}, which gave ${customerId} ${whatItGives(grant)}, is ${status}.`;
  return `${id} gives ${customerId} ${whatItGives(grant)}${expiresAt ? `, until ${when(expiresAt)}` : ""}.`;
}

export function addGrantCommands(program: Command): void {
  const grants = program
    .command("grants")
    .description("give a customer credits, a feature or a product, and revoke it");

  remote<ListOptions, [string]>(
    withListOptions(defaultCommand(grants, "list <customerId>").description("list a customer's grants (the default)")),
    async (api, options, customerId) => {
      const page = await followPages("grants", (paging) => api("GET /v1/grants", { customerId, ...paging }), options);
      show(options, page, (found) => [...grantTable(found.grants), ...moreLine(found)]);
    },
  );

  remote<CreateOptions, [string, string]>(
    grants
      .command("create <customerId> <key>")
      .description("grant an entitlement, or with --product, a product")
      .option("--amount <number>", "how much of a meter or a limit", parseAmount)
      .addOption(new Option("--product", "the key is a product's").conflicts("amount"))
      .option("--expires <time>", "a span such as 30d, or a UTC time (default: never)", parseExpiry)
      .option("--reason <text>", "why, for the list and the audit log")
      .option("--idempotency-key <key>", "with the same key, a repeat grants nothing more"),
    async (api, options, customerId, key) => {
      const { amount, product, expires: expiresAt, reason, idempotencyKey = randomUUID() } = options;
      const subject = product ? { productKey: key } : { key, amount };
      await checkRecipient(api, customerId);
      const made = await api("POST /v1/grants", { customerId, ...subject, expiresAt, reason, idempotencyKey });
      show(options, made, ({ grant }) => [describe(grant)]);
    },
  );

  remote<{ reason?: string; yes?: boolean }, [string]>(
    grants
      .command("revoke <id>")
      .description("take back what is unspent of a grant")
      .option("--reason <text>", "why, for the audit log")
      .option("--yes", "do not ask"),
    async (api, options, id) => {
      await confirm(options, `Revoke ${id}? The customer loses what is unspent of it.`);
      const { grant } = await api("DELETE /v1/grants/:id", { id, reason: options.reason });
      show(options, { grant }, () => [describe(grant)]);
    },
  );
}
