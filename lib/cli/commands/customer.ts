import { type Command, Option } from "commander";
import { matchText, ownershipText } from "../../features/operations/wording.ts";
import { type ListedCustomer, type Match, STANDINGS, type Standing } from "../../features/search/views.ts";
import type { Api } from "../common/api-client.ts";
import { note, section, show, table } from "../common/output.ts";
import { defaultCommand, followPages, type ListOptions, moreLine, remote, withListOptions } from "./common.ts";
import { reportLines } from "./customer-lines.ts";
import { type EraseOptions, eraseCustomers } from "./erase.ts";
import { trailLines } from "./events.ts";
import { checkRecipient } from "./recipient.ts";

type Options = ListOptions & { json?: boolean };

const CHOICES_SHOWN = 10;

const COMMAND_OF_MATCH: Partial<Record<Match["kind"], string>> = {
  event: "events",
  delivery: "deliveries",
  receiver: "deliveries --receiver",
};

const customerTable = (customers: ListedCustomer[]): string[] =>
  table(
    customers,
    {
      id: ({ id }) => id,
      name: ({ name }) => name,
      email: ({ email }) => email,
      plan: ({ planKey }) => planKey,
      status: ({ status }) => status,
    },
    "No customers.",
  );

function matchLine(match: Match): string {
  const command = COMMAND_OF_MATCH[match.kind];
  return `${matchText(match)}${command ? ` See "billhook ${command} ${match.id}".` : ""}`;
}

/** The one customer whom the text leads to. */
async function findCustomer(api: Api, text: string): Promise<string> {
  const { match } = await api("GET /v1/search", { id: text });
  if (match && match.customerId === null) throw new Error(matchLine(match));
  if (match && match.kind !== "customer") note(matchLine(match));
  if (match?.customerId) return match.customerId;
  const { customers } = await api("GET /v1/customers", { q: text, limit: CHOICES_SHOWN });
  const [first, second] = customers;
  if (!first) throw new Error(`Nothing matches ${text}: no customer's id, email or name, and no other id.`);
  if (second) throw new Error([`Several customers match ${text}. Give an id:`, ...customerTable(customers)].join("\n"));
  return first.id;
}

async function showCustomer(api: Api, options: Options, text: string): Promise<void> {
  const customerId = await findCustomer(api, text);
  const [report, page] = await Promise.all([
    api("GET /v1/customers/report", { customerId }),
    followPages("events", (paging) => api("GET /v1/customers/timeline", { customerId, ...paging }), options),
  ]);
  show(options, { ...report, timeline: page.events, nextCursor: page.nextCursor }, () => [
    ...reportLines(report),
    ...section("Timeline, newest first", page.events.flatMap(trailLines)),
    ...moreLine(page),
  ]);
}

async function listCustomers(
  api: Api,
  options: Options & { plan?: string; status?: Standing },
  q: string | undefined,
): Promise<void> {
  const filter = { q, plan: options.plan, status: options.status };
  const page = await followPages("customers", (paging) => api("GET /v1/customers", { ...filter, ...paging }), options);
  const match = q === undefined ? null : (await api("GET /v1/search", { id: q })).match;
  const found = match && match.kind !== "customer" ? [matchLine(match), ""] : [];
  show(options, { ...page, match }, () => [...found, ...customerTable(page.customers), ...moreLine(page)]);
}

export function addCustomerCommands(program: Command): void {
  remote(
    withListOptions(program.command("customers [search]"))
      .description("list customers, or search by email, the start of a name, or any id")
      .option("--plan <key>", "only those on this plan")
      .addOption(new Option("--status <status>", "only these").choices(STANDINGS)),
    listCustomers,
  );

  const customer = program
    .command("customer")
    .description("show why a customer has the access they have, assign them a payment, or erase them");

  remote(
    withListOptions(defaultCommand(customer, "show <search>"), 10).description(
      "show a customer's state, access and timeline, by email, name or any id (the default)",
    ),
    showCustomer,
  );

  remote<object, [string, string]>(
    customer
      .command("assign <id> <stripeId>")
      .description("say that a Stripe customer, subscription or payment is theirs"),
    async (api, options, customerId, stripeId) => {
      await checkRecipient(api, customerId);
      const ownership = await api("POST /v1/ownership", { stripeId, customerId });
      show(options, ownership, () => [ownershipText(ownership)]);
    },
  );

  remote<EraseOptions, [string[]]>(
    customer
      .command("erase <id...>")
      .description("remove customers' personal data for good, keeping ids, amounts and access")
      .option("--yes", "do not ask")
      .option("--no-wait", "return once it has begun"),
    eraseCustomers,
  );
}
