import { expect, test } from "vitest";
import { parseConfig } from "../../../lib/billing/config/parse.ts";
import { Commit } from "../../../lib/engine/commit.ts";
import { readRecord } from "../../../lib/engine/store/tables.ts";
import { learnPrice } from "../../../lib/pipeline/projection/price.ts";
import { prices } from "../../../lib/pipeline/records/records.ts";
import { MemoryStore } from "../../simulation/world/memory-store.ts";
import { MINUTE } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";

const PRICE = { id: "price_1", lookupKey: "pro", product: null, productKey: null };
const catalogue = parseConfig(config);

function setUp() {
  const table = new MemoryStore();
  const state = { now: 0, reads: 0 };
  function startFunction(revision = catalogue.revision) {
    const store = { get: (keys) => table.get(keys).finally(() => state.reads++) };
    const context = { store, settings: { catalogue: { ...catalogue, revision } }, clock: { now: () => state.now } };
    return async (at: number, { isLost = false } = {}) => {
      const commit = new Commit(context, { source: { provider: "stripe" } });
      expect(await learnPrice(commit, PRICE, at)).toBe("pro");
      if (!isLost && commit.writes().length) await table.write(commit.writes());
    };
  }
  return {
    state,
    startFunction,
    learn: startFunction(),
    stored: async () => (await readRecord(table, prices, PRICE.id)).memory,
  };
}

test("a price that is known is not read for each event, but an earlier match is still stored", async () => {
  const { state, learn, stored } = setUp();
  for (const at of [5, 6, 7, 8, 9]) await learn(at);
  expect(state.reads).toBe(2);
  await learn(4);
  expect((await stored()).matchedSince).toEqual({ pro: 4 });
});

test("a match whose commit failed is stored by the next", async () => {
  const { learn, stored } = setUp();
  await learn(5, { isLost: true });
  await learn(5);
  expect((await stored()).matchedSince).toEqual({ pro: 5 });
});

test("what a function with the outgoing catalogue wrote is put right a minute later", async () => {
  const { state, learn, startFunction, stored } = setUp();
  for (const at of [5, 6]) await learn(at);
  await startFunction("outgoing")(7);
  state.now += MINUTE;
  await learn(8);
  expect((await stored()).revision).toBe(catalogue.revision);
});
