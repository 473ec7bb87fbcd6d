import { expect, test } from "vitest";
import { violationsOf } from "../world/scenario.ts";
import { run } from "./erasure.ts";

test("erasures finish and leave nothing, and the search stays right, through faults", async () => {
  expect(await violationsOf(run, 25)).toEqual([]);
});
