import { expect, test } from "vitest";
import { violationsOf } from "../world/scenario.ts";
import { run } from "./sync.ts";

test("reconcile and backfill give everyone what they paid for, through faults, and end after their tasks", async () => {
  expect(await violationsOf(run, 25)).toEqual([]);
});

test("a job that does not wait for the tasks that its imports left behind is noticed", async () => {
  const withoutFollowUps = (item) =>
    item?.sk === "outcome" ? { ...item, data: { ...item.data, followUps: [] } } : item;
  const store = (real) => ({
    ...Object.fromEntries(["write", "add", "query", "queryIndex"].map((name) => [name, real[name].bind(real)])),
    get: async (keys) => (await real.get(keys)).map(withoutFollowUps),
  });
  const violations = await violationsOf(run, 15, { parts: { store } });
  expect(violations.join()).toContain("a job ends after its tasks");
});
