// The credits that customers carry over from another system, from a file.

import { readFileSync } from "node:fs";
import { z } from "zod";
import { MAX_BALANCES, type OpeningBalance, openingBalance } from "../../api/routes/sync/schemas.ts";
import { chunks, groupBy } from "../../billing/common/collections.ts";
import type { Api } from "../common/api-client.ts";
import { withProgress } from "../common/output.ts";
import type { BalanceRow } from "./balances-csv.ts";

const PROBLEMS_SHOWN = 10;

async function rowsOf(file: string): Promise<BalanceRow[]> {
  const bytes = readFileSync(file);
  const text = new TextDecoder().decode(bytes);
  if (!/^\s*[[{]/.test(text)) return (await import("./balances-csv.ts")).readBalancesCsv(bytes);
  const list: unknown = JSON.parse(text);
  if (!Array.isArray(list)) throw new Error("It is not a list");
  return list.map((balance, n) => ({ place: `[${n}]`, balance }));
}

function checked(rows: BalanceRow[]): OpeningBalance[] {
  const parsed = z.array(openingBalance()).safeParse(rows.map(({ balance }) => balance));
  if (!parsed.success) {
    const problems = parsed.error.issues.slice(0, PROBLEMS_SHOWN).map(({ path: [n, ...fields], message }) => {
      return [rows[n as number]?.place, ...fields.map(String), message].join(" ");
    });
    throw new Error(problems.join("; "));
  }
  for (const [names, same] of groupBy(parsed.data, ({ customerId, key }) => JSON.stringify([customerId, key]))) {
    if (same.length > 1) throw new Error(`${names} has ${same.length} balances`);
  }
  return parsed.data;
}

/** The whole file is checked, its meters too, before anything is imported. */
export async function readBalances(api: Api, file: string): Promise<OpeningBalance[]> {
  try {
    const balances = checked(await rowsOf(file));
    for (const [key, [first]] of groupBy(balances, (balance) => balance.key)) {
      await api("GET /v1/usage/:key/balance", { key, customerId: (first as OpeningBalance).customerId });
    }
    return balances;
  } catch (cause) {
    const expected =
      "It must be a JSON list of { customerId, key, credits }, or CSV with those headings, where each key is a meter.";
    throw new Error(`${file}: ${(cause as Error).message}\n${expected}`, { cause });
  }
}

export interface SentBalances {
  set: number;
  /** Neither Stripe nor the app has named these, so they may be mistyped. */
  unknownCustomerIds: string[];
}

export async function sendBalances(api: Api, all: OpeningBalance[]): Promise<SentBalances> {
  const unknown = new Set<string>();
  let set = 0;
  await withProgress(async (say) => {
    for (const balances of chunks(all, MAX_BALANCES)) {
      say(`opening balances: ${set} of ${all.length}`);
      const sent = await api("POST /v1/opening-balances", { balances });
      set += sent.set;
      for (const id of sent.unknownCustomerIds) unknown.add(id);
    }
  });
  return { set, unknownCustomerIds: [...unknown] };
}
