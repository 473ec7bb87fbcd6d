import { expect, test } from "vitest";
import { violationsOf } from "../world/scenario.ts";
import { run } from "./credits.ts";

test("no credit is gained or lost, no key counts twice, and nothing overdraws", async () => {
  expect(await violationsOf(run, 30)).toEqual([]);
});

const adding = (change: (write) => object) => (real) => ({
  ...real,
  add: (write) => real.add({ ...write, ...change(write) }),
});
const writing = (keep: (write, all) => boolean) => (real) => ({
  ...real,
  write: (writes) => real.write(writes.filter((write) => keep(write, writes))),
});
const isMove = (writes) => writes.some(({ item }) => item?.pk.startsWith("session#"));

test.each([
  ["an add that ignores what others took", adding(() => ({ maxCount: Number.POSITIVE_INFINITY }))],
  ["a trim that leaves no receipts", writing(({ item }) => !item?.pk.startsWith("receipt#"))],
  ["a move that leaves the meters alone", writing(({ item }, all) => !(isMove(all) && item?.sk.startsWith("meter#")))],
])("it catches %s", async (_, store) => {
  let seed = 1;
  while (seed <= 100 && !(await run(seed, { parts: { store } })).length) seed++;
  expect(seed).toBeLessThanOrEqual(100);
});
