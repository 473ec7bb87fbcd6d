// Items of which a deployment has one. They are read often and written seldom.
import { isDeepStrictEqual } from "node:util";
import type { Context } from "./ports.ts";
import { retrying } from "./retrying.ts";
import { getOne } from "./store/reading.ts";
import type { Key, ReadStore, Write } from "./store/store.ts";

export interface Singleton<Data> {
  key: Key;
  blank: Data;
}

export const singleton = <Data>(name: string, blank: Data): Singleton<Data> => ({
  key: { pk: `setting#${name}`, sk: "record" },
  blank,
});

export async function readSingleton<Data>(store: ReadStore, { key, blank }: Singleton<Data>): Promise<Data> {
  return (await getOne<Data>(store, key))?.data ?? blank;
}

/** `change` may run more than once. The writes that it adds to `also` commit with the change, or not at all. */
export function updateSingleton<Data>(
  { store, clock }: Pick<Context, "store" | "clock">,
  { key, blank }: Singleton<Data>,
  change: (current: Data, also: Write[]) => Data,
): Promise<Data> {
  return retrying(clock, async () => {
    const { data: current = blank, version = 0 } = (await getOne<Data>(store, key)) ?? {};
    const also: Write[] = [];
    const data = change(current, also);
    if (isDeepStrictEqual(data, current)) return current;
    await store.write([{ op: "put", item: { ...key, version: version + 1, data }, ifVersion: version }, ...also]);
    return data;
  });
}
