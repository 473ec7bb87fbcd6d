import { join } from "node:path";
import { open as openLmdb } from "lmdb";
import { expect, onTestFinished, test } from "vitest";
import { EmbeddedStore } from "../../lib/local/embedded-store.ts";
import { temporaryFolder } from "../support/folder.ts";
import { spawnDev } from "../support/program.ts";

const key = (sk: string) => ({ pk: "p", sk });

async function open(directory: string) {
  const store = await EmbeddedStore.open(directory);
  onTestFinished(() => store.close());
  return store;
}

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
