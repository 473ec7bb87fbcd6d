import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { EmbeddedStore } from "../../lib/local/embedded-store.ts";
import { storeSuite } from "../support/store-suite.ts";

storeSuite("the embedded store", async () => {
  const directory = mkdtempSync(join(tmpdir(), "billhook-store-"));
  const store = await EmbeddedStore.open(directory);
  onTestFinished(async () => {
    await store.close();
    rmSync(directory, { recursive: true });
  });
  return store;
});
