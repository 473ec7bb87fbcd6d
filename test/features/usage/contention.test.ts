// One customer's meter in the benchmark's model of DynamoDB, which also checks that every spend counts exactly once.
import { expect, test } from "vitest";
import { offerLoad, percentileOf } from "../../../bench/usage/offered-load.ts";
import { Dice, withEntropy } from "../../simulation/world/dice.ts";

const offer = (perSecond: number, seconds: number) => withEntropy(new Dice(1), () => offerLoad(perSecond, seconds));

test("800 spends a second are all accepted, through a threshold, with a p99 under 100 virtual ms", async () => {
  const result = await offer(800, 2);
  expect([result.accepted, percentileOf(result, 99) < 100]).toEqual([result.offered, true]);
});

test("past the ceiling, callers are refused quickly and told to try again", async () => {
  const result = await offer(2000, 1);
  expect(result.refused).toBeGreaterThan(500);
  expect([result.failed, percentileOf(result, 95) < 100]).toEqual([0, true]);
});
