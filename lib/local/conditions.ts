import type { Add, Item, Journal, Write } from "../engine/store/store.ts";

function canAdd({ entry, maxCount, maxStart }: Add, { count, journal }: Item): boolean {
  if (count === undefined || !journal) return false;
  const isRepeated = entry.id !== "" && journal.entries.some(({ id }) => id === entry.id);
  return !isRepeated && count <= maxCount && journal.start <= maxStart;
}

/** Whether a write's condition holds for the item that is there now. */
export function holds(write: Write, current: Item | undefined): boolean {
  if (write.op === "delete") return true;
  if (write.ifVersion !== undefined && write.ifVersion !== (current?.version ?? 0)) return false;
  switch (write.op) {
    case "check":
      return true;
    case "put":
      return write.ifCount === undefined || write.ifCount === current?.count;
    case "add":
      return current !== undefined && canAdd(write, current);
    case "trim":
      return write.ifStart === current?.journal?.start;
  }
}

const NO_JOURNAL: Journal = { start: 0, entries: [], added: 0 };

/** The item after a write whose condition holds. */
export function applied(write: Write, current: Item | undefined): Item | undefined {
  const { start, entries, added } = current?.journal ?? NO_JOURNAL;
  switch (write.op) {
    case "put":
      return write.item;
    case "delete":
      return undefined;
    case "check":
      return current;
    case "add": {
      const journal = { start, entries: [...entries, write.entry], added: added + 1 };
      return current && { ...current, journal, count: (current.count ?? 0) + write.amount };
    }
    case "trim": {
      const journal = { start: start + write.entries, entries: entries.slice(write.entries), added: 0 };
      return current && { ...current, journal, data: write.data };
    }
  }
}
