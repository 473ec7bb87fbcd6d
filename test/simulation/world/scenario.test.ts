import { expect, test } from "vitest";
import { MINUTE_MS } from "../../../lib/billing/common/time.ts";
import { CATALOGUE, settingsFor } from "../setup.ts";
import { scenario, violationsOf } from "./scenario.ts";
import { stripeThrough } from "./stripe-client.ts";

test("a scenario reaches the API under faults, and its violations come back with their seeds", async () => {
  const run = scenario(async (simulation) => {
    const { callers } = simulation.deploy({ settings: settingsFor(CATALOGUE, []) });
    simulation.injectFaults(MINUTE_MS);
    const { status } = await simulation.finish(() => callers.call("DELETE", "/v1/webhook-endpoints/absent"));
    simulation.expect("status", status, 200);
  });
  expect(await violationsOf(run, 2)).toEqual([1, 2].map((seed) => `seed ${seed}: status: 404 should be 200`));
});

test("Stripe's own client runs on the virtual clock", async () => {
  const stripe = stripeThrough(({ path, headers }) => ({
    status: 200,
    headers: {},
    body: JSON.stringify({ id: path, name: headers.authorization }),
  }));
  const run = scenario(async (simulation) => {
    const { cloud } = simulation.deploy({ settings: settingsFor(CATALOGUE, []), stripe, stripeApiKey: "rk_test_1" });
    const retrieve = async (context) => (await context.stripe()).customers.retrieve("cus_1");
    const { result } = await simulation.finish(() => cloud.invoke("api", retrieve).ending);
    expect(result).toMatchObject({ id: "/v1/customers/cus_1", name: "Bearer rk_test_1" });
  });
  expect(await run(1)).toEqual([]);
});
