// `billhook customer erase`. Several customers share one pass over the ledger.
import { HOUR_MS } from "../../billing/common/time.ts";
import type { ErasureProgress } from "../../features/erasure/progress.ts";
import type { EventView } from "../../features/operations/views.ts";
import { numberText } from "../../features/operations/wording.ts";
import type { Api } from "../common/api-client.ts";
import { abridged, confirm, show } from "../common/output.ts";
import { waitFor } from "../common/waiting.ts";

export interface EraseOptions {
  yes?: boolean;
  wait: boolean;
  json?: boolean;
}

const PATIENCE_MS = 4 * HOUR_MS;
const NAMES_SHOWN = 20;

async function failedErasures(api: Api): Promise<EventView[]> {
  const { events } = await api("GET /v1/events", { status: "failed", limit: 100 });
  return events.filter(({ type }) => /^task\..*eras/i.test(type));
}

async function describe(api: Api, customerId: string): Promise<string> {
  const { customer, stored } = await api("GET /v1/customers/report", { customerId, limit: 1 });
  const { id, name, email } = customer;
  if (id !== customerId) throw new Error(`${customerId} belongs to the customer ${id}. To erase them, give that id.`);
  if (!stored) throw new Error(`There is no such customer: ${customerId}. Nothing was erased.`);
  return [id, name, email].filter(Boolean).join(", ");
}

/** A failed task does not say whose it is, so any erasure that has failed since `earlier` ends the wait. */
function waitForErasure(api: Api, customerId: string, earlier: EventView[]): Promise<ErasureProgress> {
  return waitFor(async (say) => {
    const progress = await api("GET /v1/customers/erasure", { customerId });
    if (progress.finished) return progress;
    const failed = (await failedErasures(api)).find(({ id }) => !earlier.some((each) => each.id === id));
    if (failed) {
      const remedy = `Fix the cause, run "billhook replay ${failed.id}", and then this command again.`;
      throw new Error(
        `${customerId} is not fully erased, and an erasure's task has failed: ${failed.error}\n${remedy}`,
      );
    }
    say(`Erasing: ${numberText(progress.entriesChecked)} ledger entries checked`);
    return undefined;
  }, PATIENCE_MS);
}

export async function eraseCustomers(api: Api, options: EraseOptions, ids: string[]): Promise<void> {
  const described: string[] = [];
  for (const id of ids) described.push(await describe(api, id));
  await confirm(
    options,
    `Erase the personal data of ${abridged(described, NAMES_SHOWN).join("; ")}? This cannot be undone.`,
  );

  const earlier = await failedErasures(api);
  let erasure: ErasureProgress = { finished: false, entriesChecked: 0 };
  for (const customerId of ids) await api("POST /v1/customers/erasure", { customerId });
  if (!options.wait) return show(options, erasure, () => ["The erasure has begun, and goes on by itself."]);
  for (const customerId of ids) erasure = await waitForErasure(api, customerId, earlier);
  const who = ids.length === 1 ? `${ids[0]} is` : `${numberText(ids.length)} customers are`;
  show(options, erasure, () => [`${who} erased. Stripe, your receivers and backups keep their own copies.`]);
}
