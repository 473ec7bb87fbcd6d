import type { Commit } from "../../engine/commit.ts";
import type { Ref } from "../../engine/store/keys.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { alias, aliasList } from "./items.ts";

/** The record behind an id that is not its key, such as billhook's own id of a purchase. It is read consistently. */
export async function recordOfAlias(store: ReadStore, id: string): Promise<Ref | null> {
  const [item] = await store.query({ pk: aliasList(id), limit: 1 });
  return (item?.sk as Ref | undefined) ?? null;
}

/** Lets the search lead from an id to a record, which may be a customer's. */
export function fileAlias(commit: Commit, id: string, ref: Ref): void {
  commit.put(alias(id, ref), null);
}
