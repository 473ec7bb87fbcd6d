import { expect, test } from "vitest";
import { violationsOf } from "../world/scenario.ts";
import * as clock from "./clock.ts";
import * as deploy from "./deploy.ts";
import * as outage from "./outage.ts";

test("no event is lost while old and new configs run side by side", async () => {
  expect(await violationsOf(deploy.run, 40)).toEqual([]);
});

test("no event is lost when the clock steps back", async () => {
  expect(await violationsOf(clock.run, 30)).toEqual([]);
});

test("an outage heals within two hours of its end, through relapses and faults", async () => {
  expect(await violationsOf(outage.run, 12)).toEqual([]);
});
