import type { Ref } from "../../engine/store/keys.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { aliasList } from "./items.ts";

/** The record behind billhook's own id of a subscription or purchase, or any id of a refund or dispute. It is read consistently. */
export async function recordOfAlias(store: ReadStore, id: string): Promise<Ref | null> {
  const [item] = await store.query({ pk: aliasList(id), limit: 1 });
  return (item?.sk as Ref | undefined) ?? null;
}
