import { cpSync } from "node:fs";
import { join } from "node:path";
import { open as openLmdb } from "lmdb";
import { expect, onTestFinished, test } from "vitest";
import { EmbeddedStore } from "../../lib/local/embedded-store.ts";
import { temporaryFolder } from "../support/folder.ts";
import { spawnDev } from "../support/program.ts";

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

test("what was durable is in the file as a crash would leave it", async () => {
  const [directory, copy] = [temporaryFolder(), temporaryFolder()];
  const store = await open(directory);
  const text = "line\nbreak \u2028 \ud800";
  await store.write([put("a", 1), put("b", 1)]);
  await store.underWay();
  await store.write([put("a", 2, "moved"), { op: "delete", key: key("b") }]);
  await store.write([put("a", text, "moved again"), put("c", 3)]);
  await store.durable();
  cpSync(join(directory, "store.lmdb"), join(copy, "store.lmdb"));

  const recovered = await open(copy);
  expect(await recovered.query({ pk: "p", limit: 10 })).toMatchObject([{ data: text }, { data: 3 }]);
  const listed = await recovered.queryIndex({ pk: "list", limit: 10 });
  expect(listed.map(({ index }) => index.sk)).toEqual(["c", "moved again"]);
});

test("a directory of a newer format is refused", async () => {
  const directory = temporaryFolder();
  const root = openLmdb({ path: join(directory, "store.lmdb") });
  await root.openDB({ name: "meta", encoding: "json" }).put("format", 3);
  await root.close();
  await expect(EmbeddedStore.open(directory)).rejects.toThrow("written by a newer billhook (format 3)");
});

test("a directory is refused while another dev runs on it, and opens once that is killed", async () => {
  const directory = temporaryFolder();
  const dev = spawnDev(temporaryFolder(), ["--data", directory]);
  await dev.printed(/is running/);
  await expect(EmbeddedStore.open(directory)).rejects.toThrow(`in use by process ${dev.pid}`);
  await dev.stop("SIGKILL");
  expect(await (await open(directory)).get([key("a")])).toEqual([undefined]);
});
