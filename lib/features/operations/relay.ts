// The domain events of a test deployment, for `billhook listen` to fetch. It stores nothing, so nothing is left behind.
import { isoFromMs } from "../../billing/common/time.ts";
import { EVENT_LOG, entryIdOf, type Outcome, outcomeKey, TASK_LOG } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import type { Paging } from "../../engine/store/bounded.ts";
import { shardsOf, sortable, timeOfSortKey } from "../../engine/store/keys.ts";
import { getAll, indexPage, type Page } from "../../engine/store/reading.ts";
import type { RelayedEntry } from "./views.ts";

/** The entries from `since` up to the present, oldest first. */
export async function readRelay(context: Context, since: number, paging: Paging): Promise<Page<RelayedEntry>> {
  const { store, settings, clock } = context;
  if (settings.mode === "live") {
    throw new RefusedError("conflict", "This deployment is live. Only a test deployment's events can be relayed");
  }
  if (!settings.catalogue.devTunnel) {
    throw new RefusedError("conflict", "Relaying is off. Set webhooks.devTunnel to true in the config, and deploy");
  }
  const pks = [EVENT_LOG, TASK_LOG].flatMap(shardsOf);
  const range = { pks, from: sortable(since), to: sortable(clock.now() + 1), ...paging };
  const { rows, next } = await indexPage(store, range);
  const keys = rows.map(({ key }) => outcomeKey(entryIdOf(key)));
  const outcomes = await getAll<Outcome>(store, keys);
  const entries = rows.map(({ key, index }, n) => ({
    id: entryIdOf(key),
    receivedAt: isoFromMs(timeOfSortKey(index.sk)),
    events: outcomes[n]?.data.emitted.map(({ event }) => event) ?? null,
  }));
  return { rows: entries, next };
}
