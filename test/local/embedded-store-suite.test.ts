import { onTestFinished } from "vitest";
import { EmbeddedStore } from "../../lib/local/embedded-store.ts";
import { temporaryFolder } from "../support/folder.ts";
import { storeSuite } from "../support/store-suite.ts";

storeSuite("the embedded store", async () => {
  const store = await EmbeddedStore.open(temporaryFolder());
  onTestFinished(() => store.close());
  return store;
});
