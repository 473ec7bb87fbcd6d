// The calls to AWS that a warm function makes to answer one request.
import { Recorder } from "../../test/cloud/harness/recorder.ts";
import { withCleanup } from "../cleanup.ts";
import { bodiesOf, callApi, post, signed } from "../client.ts";
import { type Section, table } from "../figures.ts";
import { LARGE_CUSTOMER as customerId, largeCustomer } from "../workload.ts";
import { deploy } from "./deployment.ts";

export const roundTrips: Section = () =>
  withCleanup(async (defer) => {
    const recorder = new Recorder({ keep: true });
    const { url, idle } = await deploy(defer, recorder);
    const webhooks = signed(bodiesOf(largeCustomer(1)));
    const consume = (more: object = {}): Promise<unknown> =>
      callApi(url, "POST", "/v1/usage/api-calls/consume", { customerId, amount: 1, ...more });
    const has = (key: string): Promise<unknown> =>
      callApi(url, "GET", `/v1/entitlements/${key}/has?customerId=${customerId}`);
    const requests: Record<string, () => Promise<unknown>> = {
      "Acknowledge a webhook": () => post(url, webhooks.splice(0, 1)),
      "Check a feature": () => has("sso"),
      "Check a meter": () => has("api-calls"),
      "Spend usage": consume,
      "Spend usage with an idempotency key": () => consume({ idempotencyKey: crypto.randomUUID() }),
    };
    const rows: string[][] = [];
    for (const [name, request] of Object.entries(requests)) {
      for (let warmUps = 0; warmUps < 2; warmUps++) await request();
      await request();
      const { id } = recorder.invocations.findLast(({ event }) => event.requestContext) ?? {};
      const calls = recorder.calls.filter(({ invocationId }) => invocationId === id);
      rows.push([name, String(calls.length), calls.map(({ operation }) => `\`${operation}\``).join(", ")]);
      await idle();
    }
    return table(["Request", "Round trips", "Calls"], rows);
  });
