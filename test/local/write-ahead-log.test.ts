import { cpSync, statSync } from "node:fs";
import { join } from "node:path";
import { seeded } from "billhook/testing";
import { expect, onTestFinished, test } from "vitest";
import type { Item } from "../../lib/engine/store/store.ts";
import { EmbeddedStore } from "../../lib/local/embedded-store.ts";
import { CHECKPOINT_BYTES } from "../../lib/local/logged-tables.ts";
import { temporaryFolder } from "../support/folder.ts";
import { storeSuite } from "../support/store-suite.ts";

const key = (sk: string) => ({ pk: "p", sk });
const put = (sk: string, data: unknown, listedAs = sk) => ({
  op: "put" as const,
  item: { ...key(sk), version: 1, data, index: { pk: "list", sk: listedAs } },
});

async function open(directory: string) {
  const store = await EmbeddedStore.open(directory);
  onTestFinished(() => store.close());
  return store;
}

const copyFile = (name: string, from: string, to: string) => cpSync(join(from, name), join(to, name));

/** Expiry begins with a checkpoint. */
const checkpoint = (store: EmbeddedStore) => store.expire(0);

test("what was durable is in the files as a crash would leave them", async () => {
  const [directory, copy] = [temporaryFolder(), temporaryFolder()];
  const store = await open(directory);
  const text = "line\nbreak \u2028 \ud800";
  await store.write([put("d", 4)]);
  await store.durable();
  await store.write([put("a", 1), put("b", 1)]);
  await store.underWay();
  await store.write([put("a", 2, "moved"), { op: "delete", key: key("b") }]);
  await store.write([put("a", text, "moved again"), put("c", 3)]);
  await store.durable();
  for (const name of ["store.lmdb", "log.lmdb"]) copyFile(name, directory, copy);

  const recovered = await open(copy);
  expect(await recovered.query({ pk: "p", limit: 10 })).toMatchObject([{ data: text }, { data: 3 }, { data: 4 }]);
  const listed = await recovered.queryIndex({ pk: "list", limit: 10 });
  expect(listed.map(({ index }) => index.sk)).toEqual(["c", "d", "moved again"]);
});

test("a crash between a checkpoint and the trimming of the log changes nothing", async () => {
  const [directory, copy] = [temporaryFolder(), temporaryFolder()];
  const store = await open(directory);
  await store.write([put("a", 1, "first"), put("b", 1)]);
  await store.write([put("a", 2, "second"), { op: "delete", key: key("b") }]);
  await store.durable();
  copyFile("log.lmdb", directory, copy);
  await store.close();
  copyFile("store.lmdb", directory, copy);

  const recovered = await open(copy);
  expect(await recovered.query({ pk: "p", limit: 10 })).toMatchObject([{ data: 2 }]);
  expect(await recovered.queryIndex({ pk: "list", limit: 10 })).toMatchObject([{ index: { sk: "second" } }]);
});

test("a store that was closed needs no log", async () => {
  const [directory, copy] = [temporaryFolder(), temporaryFolder()];
  const store = await open(directory);
  await store.write([put("a", 1)]);
  await store.close();
  copyFile("store.lmdb", directory, copy);
  expect(await (await open(copy)).get([key("a")])).toMatchObject([{ data: 1 }]);
});

test("the log does not grow with what is written", async () => {
  const directory = temporaryFolder();
  const store = await open(directory);
  const data = "x".repeat(30_000);
  const sortKeys = [..."abcdefghij"];
  for (let bytes = 0; bytes < 12 * CHECKPOINT_BYTES; bytes += sortKeys.length * data.length) {
    await store.write(sortKeys.map((sk) => put(sk, data)));
    await store.durable();
  }
  expect(statSync(join(directory, "log.lmdb")).size).toBeLessThan(8 * CHECKPOINT_BYTES);
});

test("queries see each item as it was last written, before, during and after checkpoints", async () => {
  const store = await open(temporaryFolder());
  const random = seeded(1);
  const letter = () => "abcdefgh"[Math.floor(random() * 8)] as string;
  const model = new Map<string, Item>();
  const checkpoints = [];
  for (let step = 0; step < 300; step++) {
    const sk = letter();
    const write = put(sk, step, letter() + sk);
    const isRemoval = random() < 0.35;
    await store.write([isRemoval ? { op: "delete", key: key(sk) } : write]);
    if (isRemoval) model.delete(sk);
    else model.set(sk, write.item);
    if (random() < 0.15) checkpoints.push(checkpoint(store));

    const range = { from: letter(), limit: 3, descending: random() < 0.5 };
    const inRange = (sortKeyOf: (item: Item) => string) =>
      [...model.values()]
        .filter((item) => sortKeyOf(item) >= range.from)
        .sort((a, b) => sortKeyOf(a).localeCompare(sortKeyOf(b)) * (range.descending ? -1 : 1))
        .slice(0, range.limit);
    expect(await store.query({ pk: "p", ...range })).toEqual(inRange((item) => item.sk));
    const listed = inRange((item) => item.index?.sk as string).map(({ sk, index }) => ({ key: key(sk), index }));
    expect(await store.queryIndex({ pk: "list", ...range })).toEqual(listed);
  }
  await Promise.all(checkpoints);
});

storeSuite("the embedded store, with a checkpoint after each write", async () => {
  const store = await open(temporaryFolder());
  const write = store.write.bind(store);
  store.write = (writes) => write(writes).then(() => checkpoint(store));
  return store;
});
