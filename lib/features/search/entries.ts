// What a ledger entry holds, and whose it is.
import { type Entry, entryKey, eventOfEntry, isTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { ownerOfObject } from "./owners.ts";

export const readEntry = async (store: ReadStore, id: string): Promise<Entry | undefined> =>
  (await getOne<Entry>(store, entryKey(id)))?.data;

/** It goes by the entry itself, so it also works for one that failed or changed nothing. */
export async function ownerOfEntry({ store, settings }: Context, entry: Entry | undefined): Promise<string | null> {
  if (!entry) return null;
  const { identity } = settings.catalogue;
  if (isTask(entry)) return ownerOfObject(store, identity, { id: entry.cause.source.objectId });
  // An event that is stored in parts is too large to be read for this alone.
  return entry.event ? ownerOfObject(store, identity, entry.event.data.object) : null;
}

export const payloadOf = async (store: ReadStore, entry: Entry | undefined): Promise<unknown> =>
  entry && !isTask(entry) ? eventOfEntry(store, entry) : null;
