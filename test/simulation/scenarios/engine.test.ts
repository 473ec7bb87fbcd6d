import { expect, test } from "vitest";
import { violationsOf } from "../world/scenario.ts";
import { run as ledgerClock } from "./ledger-clock.ts";
import { run as rebuild } from "./rebuild.ts";

test("an event that is acknowledged after the clock went back is applied", async () => {
  expect(await violationsOf(ledgerClock, 20)).toEqual([]);
});

test("rebuilds finish through any fault, after their last task, and announce nothing that has not changed", async () => {
  expect(await violationsOf(rebuild, 30)).toEqual([]);
});
