// A value that lives outside the views. Those that use it are drawn again when it changes.
import { useLayoutEffect, useState } from "preact/hooks";

export class Cell<Value> {
  #value: Value;
  readonly #listeners = new Set<(value: Value) => void>();

  constructor(value: Value) {
    this.#value = value;
  }

  get value(): Value {
    return this.#value;
  }

  set(value: Value): void {
    this.#value = value;
    for (const listener of this.#listeners) listener(value);
  }

  /** Gives a function that stops listening. */
  listen(listener: (value: Value) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useCell<Value>(cell: Cell<Value>): Value {
  const [, setSeen] = useState(cell.value);
  useLayoutEffect(() => {
    setSeen(cell.value);
    return cell.listen(setSeen);
  }, [cell]);
  return cell.value;
}

const TICK_MS = 1000;

/** The time, to the second. */
export const clock = new Cell(Date.now());

window.setInterval(() => clock.set(Date.now()), TICK_MS);
