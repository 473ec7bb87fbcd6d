// What the storage port promises. It runs on every store, so that the pipeline cannot tell them apart.
import { randomBytes, randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { ConflictError, LimitError } from "../../lib/engine/store/errors.ts";
import { startingWith } from "../../lib/engine/store/keys.ts";
import {
  type Add,
  type Item,
  type Key,
  MAX_TRIMMED,
  type Put,
  type Store,
  type Write,
} from "../../lib/engine/store/store.ts";

const item = (key: Key, more: Partial<Item> = {}): Item => ({ ...key, version: 1, data: { at: key.sk }, ...more });
const put = (one: Item, conditions: Partial<Put> = {}): Put => ({ op: "put", item: one, ...conditions });
const add = (key: Key, more: Partial<Add> = {}): Add => ({
  op: "add",
  key,
  entry: { id: "", text: "added" },
  amount: 1,
  ifVersion: 1,
  maxCount: Number.POSITIVE_INFINITY,
  maxStart: Number.POSITIVE_INFINITY,
  ...more,
});
const entry = (id: string) => ({ id, text: `of ${id}` });
const journaled = (key: Key, count: number, ...ids: string[]) =>
  item(key, { count, journal: { start: 3, entries: ids.map(entry), added: 0 } });
const range = (length: number) => Array.from({ length }, (_, n) => n);
/** Text that packs to about this many kilobytes. */
const noise = (kilobytes: number) => randomBytes(kilobytes * 1024).toString("base64");

/** `open` may give the same store each time: every test keeps to a partition of its own. Its index must not lag. */
export function storeSuite(name: string, open: () => Store | Promise<Store>): void {
  const it = (title: string, body: (t: { store: Store; pk: string; key: (sk: string) => Key }) => Promise<void>) =>
    test(title, async () => {
      const pk = `test#${randomUUID()}`;
      await body({ store: await open(), pk, key: (sk) => ({ pk, sk }) });
    });

  describe(`${name}: reading`, () => {
    it("gives back every field of an item, and adds none", async ({ store, pk, key }) => {
      const data = { text: 'é😀\0"\ud800', empty: "", list: [1.5, null, false], nested: { "": {} } };
      const full = item(key("full"), { data, count: 0, index: { pk, sk: "i" }, expiresAt: 4_000_000_000, version: 7 });
      const bare = item(key("bare"), { data: null });
      await store.write([put(full), put(bare)]);
      expect(await store.get([key("full"), key("bare")])).toStrictEqual([full, bare]);
    });

    it("answers any number of keys in their order, with repeats and gaps", async ({ store, key }) => {
      const items = range(100).map((n) => item(key(`${n * 2}`)));
      await store.write(items.map((one) => put(one)));
      const wanted = [...range(250).reverse(), 4, 4, 5];
      const found = await store.get(wanted.map((n) => key(`${n}`)));
      expect(found).toEqual(wanted.map((n) => (n % 2 ? undefined : items[n / 2])));
      expect(await store.get([])).toEqual([]);
    });

    it("finds nothing under a key that could not be stored", async ({ store, pk, key }) => {
      const impossible = [key(""), key("x".repeat(1025)), { pk: pk.repeat(60), sk: "a" }];
      expect(await store.get(impossible)).toEqual([undefined, undefined, undefined]);
      expect(await store.query({ pk: pk.repeat(60), limit: 1 })).toEqual([]);
    });

    it("keeps apart keys that would join to the same text", async ({ store, pk }) => {
      const items = [item({ pk: `${pk}a`, sk: "bc" }), item({ pk: `${pk}ab`, sk: "c" })];
      await store.write(items.map((one) => put(one)));
      expect(await store.get(items)).toEqual(items);
      expect(await store.query({ pk: `${pk}a`, limit: 9 })).toEqual([items[0]]);
    });

    it("finds again a key that is not well-formed text", async ({ store, key }) => {
      await store.write([put(item(key("a\ud800"), { data: 1 }))]);
      expect((await store.get([key("a\ud800"), key("b")])).map((one) => one?.data)).toEqual([1, undefined]);
    });

    it("orders a range by UTF-8 bytes, with inclusive bounds", async ({ store, pk, key }) => {
      const sorted = ["A", "a", "a#1", "a#😀", "b", "é", "\uffee", "😀"];
      await store.write(sorted.toReversed().map((sk) => put(item(key(sk)))));
      const keys = async (more) => (await store.query({ pk, limit: 99, ...more })).map(({ sk }) => sk);
      expect(await keys({})).toEqual(sorted);
      expect(await keys({ from: "" })).toEqual(sorted);
      expect(await keys({ from: "a", to: "b" })).toEqual(["a", "a#1", "a#😀", "b"]);
      expect(await keys({ from: "é" })).toEqual(sorted.slice(5));
      expect(await keys({ to: "a" })).toEqual(["A", "a"]);
      expect(await keys(startingWith("a#"))).toEqual(["a#1", "a#😀"]);
      expect(await keys({ from: "a", to: "b", descending: true, limit: 2 })).toEqual(["b", "a#😀"]);
      expect(await keys({ from: "b", to: "a" })).toEqual([]);
      expect(await keys({ to: "" })).toEqual([]);
    });

    it("fills a query's limit though the items pass a megabyte", async ({ store, pk, key }) => {
      for (const n of range(7)) await store.write([put(item(key(`${n}`), { data: noise(300) }))]);
      expect((await store.query({ pk, limit: 6 })).map(({ sk }) => sk).join("")).toBe("012345");
    });

    it("follows an item into, within and out of the index", async ({ store, pk, key }) => {
      const at = (sk: string) => ({ index: { pk: `list#${pk}`, sk } });
      const listed = async (more = {}) =>
        (await store.queryIndex({ pk: `list#${pk}`, limit: 9, ...more })).map((row) => row.index.sk + row.key.sk);
      await store.write([put(item(key("a"), at("2"))), put(item(key("b"), at("1"))), put(item(key("c"), at("2")))]);
      expect(await store.queryIndex({ pk: `list#${pk}`, limit: 1 })).toEqual([{ key: key("b"), ...at("1") }]);
      expect((await listed({ from: "2", to: "2" })).sort()).toEqual(["2a", "2c"]);
      await store.write([put(item(key("b"), at("3"))), put(item(key("c")))]);
      expect(await listed({ descending: true })).toEqual(["3b", "2a"]);
      await store.write([{ op: "delete", key: key("a") }]);
      expect(await listed()).toEqual(["3b"]);
    });
  });

  describe.each(["alone", "in a transaction"])(`${name}: a write %s`, (how) => {
    const write = (store: Store, one: Write) =>
      store.write(how === "alone" ? [one] : [one, put(item({ pk: randomUUID(), sk: "other" }))]);

    it("puts only over the version that it names", async ({ store, key }) => {
      const version = (n: number) => item(key("a"), { version: n });
      await expect(write(store, put(version(2), { ifVersion: 1 }))).rejects.toThrow(ConflictError);
      await write(store, put(version(1), { ifVersion: 0 }));
      await expect(write(store, put(version(9), { ifVersion: 0 }))).rejects.toThrow(ConflictError);
      await write(store, put(version(2), { ifVersion: 1 }));
      await expect(write(store, put(version(9), { ifVersion: 1 }))).rejects.toThrow(ConflictError);
      expect(await store.get([key("a")])).toEqual([version(2)]);
    });

    it("puts only over the count that it names", async ({ store, key }) => {
      await expect(write(store, put(item(key("a")), { ifCount: 0 }))).rejects.toThrow(ConflictError);
      await write(store, put(item(key("a"), { count: 5 })));
      await expect(write(store, put(item(key("a")), { ifVersion: 1, ifCount: 4 }))).rejects.toThrow(ConflictError);
      await write(store, put(item(key("a")), { ifVersion: 1, ifCount: 5 }));
      expect(await store.get([key("a")])).toStrictEqual([item(key("a"))]);
    });

    it("adds only within its bounds and under a new id, and leaves the version alone", async ({ store, key }) => {
      await expect(write(store, add(key("a"), { ifVersion: 0 }))).rejects.toThrow(ConflictError);
      await write(store, put(journaled(key("a"), 5, "first", "")));
      for (const refused of [{ maxCount: 4 }, { maxStart: 2 }, { entry: entry("first") }, { ifVersion: 2 }]) {
        await expect(write(store, add(key("a"), refused))).rejects.toThrow(ConflictError);
      }
      await write(store, add(key("a"), { entry: entry("fir"), amount: 2, maxCount: 5, maxStart: 3 }));
      await write(store, add(key("a"), { entry: entry("") }));
      const journal = { start: 3, entries: ["first", "", "fir", ""].map(entry), added: 2 };
      expect(await store.get([key("a")])).toEqual([item(key("a"), { count: 8, journal })]);
    });

    it("trims a journal from the start that it names, and keeps what was added meanwhile", async ({ store, key }) => {
      const ids = range(MAX_TRIMMED + 1).map(String);
      const trim = { op: "trim", key: key("a"), data: "new", entries: MAX_TRIMMED, ifVersion: 1, ifStart: 3 } as const;
      await write(store, put(journaled(key("a"), 5, ...ids)));
      await write(store, add(key("a"), { entry: entry("late") }));
      for (const refused of [{ ifStart: 2 }, { ifVersion: 2 }]) {
        await expect(write(store, { ...trim, ...refused })).rejects.toThrow(ConflictError);
      }
      await write(store, trim);
      const journal = { start: 3 + MAX_TRIMMED, entries: [`${MAX_TRIMMED}`, "late"].map(entry), added: 0 };
      expect(await store.get([key("a")])).toEqual([item(key("a"), { data: "new", count: 6, journal })]);
    });

    it("checks a version without changing anything", async ({ store, key }) => {
      const check = (ifVersion: number) => write(store, { op: "check", key: key("a"), ifVersion });
      await check(0);
      await expect(check(1)).rejects.toThrow(ConflictError);
      await write(store, put(item(key("a")), { ifVersion: 0 }));
      await check(1);
      await expect(check(0)).rejects.toThrow(ConflictError);
    });

    it("deletes, whether or not the item is there", async ({ store, key }) => {
      await write(store, put(item(key("a"))));
      for (const _ of range(2)) await write(store, { op: "delete", key: key("a") });
      expect(await store.get([key("a")])).toEqual([undefined]);
    });
  });

  describe(`${name}: atomicity and limits`, () => {
    it("writes nothing when one condition fails", async ({ store, pk, key }) => {
      const before = [journaled(key("counted"), 1), item(key("kept"))];
      await store.write(before.map((one) => put(one)));
      const writes: Write[] = [put(item(key("new"))), add(key("counted")), { op: "delete", key: key("kept") }];
      await expect(store.write([...writes, { op: "check", key: key("x"), ifVersion: 3 }])).rejects.toThrow(
        ConflictError,
      );
      await store.write([]);
      expect(await store.query({ pk, limit: 9 })).toEqual(before);
    });

    it("lets one of many racing writers win", async ({ store, key }) => {
      const racers = range(20).map((data) => store.write([put(item(key("a"), { data }), { ifVersion: 0 })]));
      const winners = (await Promise.allSettled(racers)).flatMap(({ status }, n) => (status === "fulfilled" ? n : []));
      expect(winners).toEqual([(await store.get([key("a")]))[0]?.data]);
    });

    it("gives each of many parallel adds the item just after it, up to the bound", async ({ store, key }) => {
      await store.write([put(journaled(key("a"), 0))]);
      const adding = (n: number) => store.add(add(key("a"), { entry: entry(`${n}`), maxCount: 11 })).catch((e) => e);
      const results = await Promise.all(range(20).map(adding));
      const counts = results.flatMap(({ count, journal }, n) =>
        journal?.entries[count - 1].id === `${n}` ? count : [],
      );
      expect(counts.sort((a, b) => a - b)).toEqual(range(13).slice(1));
      expect(results.filter((result) => result instanceof ConflictError)).toHaveLength(8);
    });

    it("takes what is just within DynamoDB's limits", async ({ store, pk, key }) => {
      const longest = item({ pk: pk.padEnd(2048, "p"), sk: "é".repeat(512) });
      const items = [longest, item(key("big"), { data: noise(390) }), item(key("packs"), { data: "a".repeat(1e6) })];
      await store.write(items.map((one) => put(one)));
      expect(await store.get(items)).toEqual(items);
    });

    it("refuses what is past them, and writes none of it", async ({ store, pk, key }) => {
      const refused = {
        "101 writes": range(101).map((n) => put(item(key(`${n}`)))),
        "one item twice": [put(item(key("a"))), add(key("a"))],
        "a large item": [put(item(key("a"), { data: noise(401) }))],
        "a large transaction": range(11).map((n) => put(item(key(`${n}`), { data: noise(380) }))),
        "an empty key": [put(item(key("")))],
        "a long sort key": [put(item(key("é".repeat(513))))],
        "a long index key": [put(item(key("a"), { index: { pk: "p".repeat(2049), sk: "a" } }))],
      };
      for (const [what, writes] of Object.entries(refused)) {
        await expect(store.write(writes), what).rejects.toThrow(LimitError);
      }
      expect(await store.query({ pk, limit: 1 })).toEqual([]);
    });
  });
}
