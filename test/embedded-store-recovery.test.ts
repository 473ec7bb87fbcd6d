import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { EmbeddedStore } from "../lib/local/embedded-store.ts";

const key = (sk: string) => ({ pk: "p", sk });
const put = (sk: string, data: unknown, listedAs = sk) => ({
  op: "put" as const,
  item: { ...key(sk), version: 1, data, index: { pk: "list", sk: listedAs } },
});
const journalIn = (directory: string) => join(directory, "journal.jsonl");

function newDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "billhook-store-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

async function open(directory: string) {
  const store = await EmbeddedStore.open(directory);
  onTestFinished(() => store.close());
  return store;
}

/** The files as a crash at this moment would leave them. */
function crashed(directory: string) {
  const copy = newDirectory();
  for (const file of ["store.lmdb", "journal.jsonl"]) cpSync(join(directory, file), join(copy, file));
  return copy;
}

const contents = async (store: EmbeddedStore) => ({
  items: (await store.query({ pk: "p", limit: 10 })).map(({ sk, data }) => [sk, data]),
  listed: (await store.queryIndex({ pk: "list", limit: 10 })).map(({ index }) => index.sk),
});

/** Some writes are in LMDB, and later ones only in the journal. */
async function storeWithHistory() {
  const directory = newDirectory();
  const store = await open(directory);
  await store.write([put("a", 1), put("b", 1)]);
  await contents(store);
  await store.write([put("a", 2, "moved"), { op: "delete", key: key("b") }]);
  await store.durable();
  await store.write([put("a", "line\nbreak \u2028 \ud800", "moved again"), put("c", 3)]);
  await store.durable();
  return { directory, store };
}

const latest = {
  items: [
    ["a", "line\nbreak \u2028 \ud800"],
    ["c", 3],
  ],
  listed: ["c", "moved again"],
};

test("what was durable survives a crash", async () => {
  const { directory } = await storeWithHistory();
  expect(await contents(await open(crashed(directory)))).toEqual(latest);
});

test("a crash between a checkpoint and the clearing of the journal changes nothing", async () => {
  const { directory, store } = await storeWithHistory();
  const journal = readFileSync(journalIn(directory));
  await contents(store);
  const copy = crashed(directory);
  writeFileSync(journalIn(copy), journal);
  expect(await contents(await open(copy))).toEqual(latest);
});

test("a torn commit is left out whole, and does not spoil the next", async () => {
  const copy = crashed((await storeWithHistory()).directory);
  appendFileSync(journalIn(copy), JSON.stringify([put("d", 4).item, put("e", 5).item]).slice(0, -20));
  const store = await open(copy);
  await store.write([put("f", 6)]);
  await store.durable();
  expect((await contents(await open(crashed(copy)))).items).toEqual([...latest.items, ["f", 6]]);
});

test("damage before the last commit is refused, and the journal is left as it is", async () => {
  const copy = crashed((await storeWithHistory()).directory);
  const damaged = `?${readFileSync(journalIn(copy))}`;
  writeFileSync(journalIn(copy), damaged);
  await expect(EmbeddedStore.open(copy)).rejects.toThrow("line 1 of its journal is damaged");
  expect(readFileSync(journalIn(copy), "utf8")).toBe(damaged);
});

test("the journal stays bounded, and writes made during a checkpoint are kept", async () => {
  const directory = newDirectory();
  const store = await open(directory);
  for (let n = 0; n < 200; n++) {
    await store.write([put("large", "x".repeat(100_000)), put("count", n)]);
    await new Promise(setImmediate);
  }
  await store.durable();
  await store.write([put("large", "")]);
  await store.durable();
  expect(statSync(journalIn(directory)).size).toBeLessThan(9_000_000);
  expect((await contents(await open(crashed(directory)))).items).toEqual([
    ["count", 199],
    ["large", ""],
  ]);
});
