// The credits that customers carry over from another system, from a file.
import { readFileSync } from "node:fs";
import { z } from "zod";
import { MAX_BALANCES, type OpeningBalance, openingBalance } from "../../api/routes/sync/schemas.ts";
import { chunks, groupBy } from "../../billing/common/collections.ts";
import type { Api } from "../common/api-client.ts";
import { startProgress } from "../common/output.ts";

function parse(file: string): OpeningBalance[] {
  const parsed = z.array(openingBalance()).safeParse(JSON.parse(new TextDecoder().decode(readFileSync(file))));
  if (!parsed.success) {
    const problems = parsed.error.issues.slice(0, 10);
    throw new Error(problems.map(({ path, message }) => `${z.core.toDotPath(path)} ${message}`).join("; "));
  }
  for (const [names, rows] of groupBy(parsed.data, ({ customerId, key }) => JSON.stringify([customerId, key]))) {
    if (rows.length > 1) throw new Error(`${names} has ${rows.length} balances`);
  }
  return parsed.data;
}

/** The whole file is checked, its meters too, before anything is imported. */
export async function readBalances(api: Api, file: string): Promise<OpeningBalance[]> {
  try {
    const balances = parse(file);
    for (const [key, [first]] of groupBy(balances, (balance) => balance.key)) {
      await api("GET", `/v1/usage/${encodeURIComponent(key)}/balance`, { customerId: first?.customerId });
    }
    return balances;
  } catch (cause) {
    const expected = "It must be a JSON list of { customerId, key, credits }, where each key is a meter.";
    throw new Error(`${file}: ${(cause as Error).message}\n${expected}`, { cause });
  }
}

export interface SentBalances {
  set: number;
  /** Neither Stripe nor the app has named these, so they may be mistyped. */
  unknownCustomerIds: string[];
}

export async function sendBalances(api: Api, all: OpeningBalance[]): Promise<SentBalances> {
  const progress = startProgress();
  const unknown = new Set<string>();
  let set = 0;
  try {
    for (const balances of chunks(all, MAX_BALANCES)) {
      progress.update(`opening balances: ${set} of ${all.length}`);
      const sent = await api<SentBalances>("POST", "/v1/opening-balances", { balances });
      set += sent.set;
      for (const id of sent.unknownCustomerIds) unknown.add(id);
    }
    return { set, unknownCustomerIds: [...unknown] };
  } finally {
    progress.stop();
  }
}
