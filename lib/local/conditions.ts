import type { Item, Write } from "../engine/store/store.ts";

/** Whether a write's condition holds for the item that is there now. */
export function holds(write: Write, current: Item | undefined): boolean {
  if (write.op === "delete") return true;
  if (write.ifVersion !== undefined && write.ifVersion !== (current?.version ?? 0)) return false;
  if (write.op === "add")
    return current?.count !== undefined && current.count >= write.min && current.count <= write.max;
  return write.op === "check" || write.ifCount === undefined || write.ifCount === current?.count;
}

/** The item after a write whose condition holds. */
export function applied(write: Write, current: Item | undefined): Item | undefined {
  if (write.op === "put") return write.item;
  if (write.op === "add") return current && { ...current, count: (current.count ?? 0) + write.amount };
  return write.op === "check" ? current : undefined;
}
