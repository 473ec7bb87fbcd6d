// What the views read from the API. Each answer is kept with its time, so that the page can always say how old it is.
import { useLayoutEffect } from "preact/hooks";
import type { InputOf, OutputOf } from "../../../api/calls.ts";
import type { ConsoleCall } from "../../protocol.ts";
import { pathOf, request } from "./api.ts";
import { Cell, useCell } from "./cell.ts";

export interface Resource<Data> {
  /** The latest answer. It stays when a later request fails. */
  data?: Data;
  loadedAt?: number;
  error?: string | undefined;
  isLoading: boolean;
}

interface Entry {
  cell: Cell<Resource<unknown>>;
  /** How many views show it now. */
  users: number;
  /** Counts its requests, so that only the latest one's answer is taken. */
  turn: number;
  askedAt: number;
}

const REFRESH_MS = 30_000;
const RETRY_MS = 2000;
const CHECK_MS = 1000;
/** Answers that no view shows are kept, so that Back can draw the page at once and scroll to where it was. */
const KEPT = 50;

const entries = new Map<string, Entry>();

/** All that is on the page now. */
export const shown = new Cell<Resource<unknown>[]>([]);

const inUse = (): [path: string, Entry][] => [...entries].filter(([, { users }]) => users > 0);

const publish = (): void => shown.set(inUse().map(([, { cell }]) => cell.value));

async function load(path: string, entry: Entry): Promise<void> {
  const turn = ++entry.turn;
  entry.askedAt = performance.now();
  entry.cell.set({ ...entry.cell.value, isLoading: true });
  publish();
  const change = await request(path).then(
    (data) => ({ data, loadedAt: Date.now(), error: undefined }),
    (error: Error) => ({ error: error.message }),
  );
  if (turn !== entry.turn) return;
  entry.cell.set({ ...entry.cell.value, ...change, isLoading: false });
  publish();
}

export async function refresh(): Promise<void> {
  await Promise.all(inUse().map(([path, entry]) => load(path, entry)));
}

function refreshWhatIsDue(): void {
  if (document.hidden) return;
  for (const [path, entry] of inUse()) {
    const { isLoading, error } = entry.cell.value;
    if (!isLoading && performance.now() - entry.askedAt >= (error ? RETRY_MS : REFRESH_MS)) void load(path, entry);
  }
}

window.setInterval(refreshWhatIsDue, CHECK_MS);

function entryOf(path: string): Entry {
  const known = entries.get(path);
  if (known) return known;
  const entry: Entry = { cell: new Cell<Resource<unknown>>({ isLoading: true }), users: 0, turn: 0, askedAt: 0 };
  entries.set(path, entry);
  return entry;
}

function release(path: string, entry: Entry): void {
  entry.users--;
  // A map keeps its order, so this marks the entry as the latest to be used.
  entries.delete(path);
  entries.set(path, entry);
  const unused = [...entries].filter(([, { users }]) => users === 0);
  for (const [oldest] of unused.slice(0, -KEPT)) entries.delete(oldest);
  publish();
}

export function usePath<Data>(path: string): Resource<Data> {
  const entry = entryOf(path);
  useLayoutEffect(() => {
    if (entry.users++ === 0) void load(path, entry);
    return () => release(path, entry);
  }, [path, entry]);
  return useCell(entry.cell) as Resource<Data>;
}

export const useCall = <Name extends ConsoleCall & `GET ${string}`>(
  name: Name,
  input: InputOf<Name>,
): Resource<OutputOf<Name>> => usePath(pathOf(name, input));
