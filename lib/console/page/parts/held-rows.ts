// A row whose button was used keeps its place when it leaves its list. Otherwise the focus would be lost, and the next
// row would slide under the pointer.
import { createContext } from "preact";
import { useRef } from "preact/hooks";

export interface RowState {
  /** The list no longer has it. */
  isGone: boolean;
  /** Its buttons call this. */
  hold(): void;
}

export const RowContext = createContext<RowState>({ isGone: false, hold: () => {} });

export interface HeldRow<Row> extends RowState {
  key: string;
  row: Row;
}

export function useHeldRows<Row>(rows: readonly Row[], keyOf: (row: Row) => string): HeldRow<Row>[] {
  const held = useRef(new Set<string>());
  const drawn = useRef<HeldRow<Row>[]>([]);
  const next = rows.map((row): HeldRow<Row> => {
    const key = keyOf(row);
    return { key, row, isGone: false, hold: () => void held.current.add(key) };
  });
  for (const [n, earlier] of drawn.current.entries()) {
    const isMissing = held.current.has(earlier.key) && !next.some(({ key }) => key === earlier.key);
    if (isMissing) next.splice(n, 0, { ...earlier, isGone: true });
  }
  drawn.current = next;
  return next;
}
