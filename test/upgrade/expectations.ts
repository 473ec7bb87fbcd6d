// What must hold once today's code has taken over the recorded store, wherever that store is.
import { expect, test } from "vitest";
import { features } from "../../lib/api/features.ts";
import { readRebuilds } from "../../lib/pipeline/deployment/rebuild-progress.ts";
import { readJsonFixture } from "./fixture.ts";
import { ask, IN_PROGRESS, questionsAbout, UNDISTURBED, UNLINKED } from "./recording/questions.ts";

export const recording = readJsonFixture("recording.json");

/** The release had yet to make these customers' purchases, whose ids are therefore today's. */
const UNANNOUNCED = ["unprojected", "line_items"];

function recordedAnswers(customerId: string) {
  // When a task ran is not part of its result.
  const isLeftOut = (name: string, value: unknown) =>
    name === "updatedAt" || (UNANNOUNCED.includes(customerId) && /^pur_/.test(String(value)));
  const answers = Object.fromEntries(questionsAbout(customerId).map((path) => [path, recording.answers[path]]));
  return JSON.parse(JSON.stringify(answers, (name, value) => (isLeftOut(name, value) ? undefined : value)));
}

const customerOf = ({ data }) =>
  data.customerId ?? data.customer?.id ?? Object.values(data).find((snapshot) => snapshot?.customerId)?.customerId;

/** `upgraded` has the `store`, the client of `surroundings.ts`, what the receivers `accepted`, and the `errors` that were logged. */
export function expectUpgraded(upgraded) {
  const { ok, call, accepted, errors } = upgraded;
  const newEventsOf = (customerId: string) =>
    accepted
      .filter(({ event }) => !recording.storedEventIds.includes(event.id) && customerOf(event) === customerId)
      .map(({ event }) => event);

  test.each([...UNDISTURBED, ...UNLINKED, ...IN_PROGRESS])(
    "%s gets the answers that the release gave",
    async (customerId) => {
      const answers = await ask(upgraded, [customerId]);
      expect(answers).toMatchObject(recordedAnswers(customerId));
    },
  );

  test.each(UNDISTURBED)("no event is sent about %s", (customerId) => {
    expect(newEventsOf(customerId)).toEqual([]);
  });

  test("the rebuilds have finished", async () => {
    const rebuilds = await readRebuilds(upgraded.store);
    expect(rebuilds.map(({ name }) => name)).toEqual(features.rebuilds.map(({ name }) => name));
    for (const rebuild of rebuilds) expect(rebuild).toMatchObject({ status: "finished", failed: 0 });
  });

  test.each([
    ["chargeback", "chargeback"],
    ["overdue", "overdue"],
    ["ended", "ended"],
  ])("%s loses the access that format 1 gave, and the app is told once", async (customerId, suspended) => {
    const has = `/v1/entitlements/sso/has?customerId=${customerId}`;
    expect([recording.answers[has], await ok("GET", has)]).toEqual([true, false]);
    const told = (type: string) => newEventsOf(customerId).filter((event) => event.type === type);
    expect(told("subscription.updated")).toMatchObject([{ data: { subscription: { suspended } } }]);
    expect(told("entitlements.updated")).toHaveLength(1);
  });

  test("a free customer with an add-on gets the free allowance back, and the app is told", async () => {
    const balance = "/v1/usage/api-calls/balance?customerId=add_on";
    expect([recording.answers[balance].balance, (await ok("GET", balance)).balance]).toEqual([0, 100]);
    expect(newEventsOf("add_on")).toMatchObject([{ type: "entitlements.updated" }]);
  });

  test("each delivery that was open, in flight or replayed arrives, under the secrets that its receiver had", () => {
    expect(recording.owed.length).toBeGreaterThan(10);
    for (const owed of recording.owed) {
      const arrived = accepted.find(({ receiver, event }) => receiver === owed.receiver && event.id === owed.event.id);
      expect(arrived).toMatchObject(owed);
    }
  });

  test("a purchase whose event was not yet projected completes once", () => {
    for (const customerId of UNANNOUNCED) {
      const events = newEventsOf(customerId).filter(({ type }) => type === "purchase.completed");
      expect(new Set(events.map(({ id }) => id)).size).toBe(1);
    }
  });

  test("the receivers keep their state, and a failed delivery can be replayed", async () => {
    const views = recording.receiverViews.map(({ id, url, status, events }) => ({ id, url, status, events }));
    expect((await ok("GET", "/v1/webhook-endpoints")).endpoints).toMatchObject(views);
    const failed = (await ok("GET", "/v1/deliveries?status=failed")).deliveries;
    expect(failed).toMatchObject([{ endpointId: recording.endpoints.failed }]);

    await ok("POST", "/v1/deliveries/replay", { deliveryId: failed[0].id });
    await upgraded.advance(1000);

    expect((await ok("GET", `/v1/deliveries/${failed[0].id}`)).delivery.status).toBe("delivered");
  });

  test("the running job ends, and the one failed event is still the only one", async () => {
    expect((await ok("GET", "/v1/stripe/jobs/backfill")).job.status).toBe("succeeded");
    expect((await ok("GET", "/v1/events?status=failed")).events).toMatchObject([{ id: recording.unreadableEventId }]);
    expect(errors).toEqual([]);
  });

  test("API keys keep their rights", async () => {
    const { kept, revoked } = recording.keys;
    expect((await call("GET", "/v1/entitlements/sso/has?customerId=steady", undefined, kept)).status).toBe(200);
    expect((await call("GET", "/v1/keys", undefined, kept)).status).toBe(403);
    expect((await call("GET", "/v1/keys", undefined, revoked)).status).toBe(401);
  });

  test.each(["erased", "half_erased"])("%s has no personal data", async (customerId) => {
    const report = JSON.stringify(await ok("GET", `/v1/customers/report?customerId=${customerId}`));
    expect(report).not.toMatch(/zoe@example\.com|山田/);
  });

  test.each([
    ["consume", "steady", "steady-1", 1234],
    ["refund", "steady", "steady-2", 34],
    ["consume", "spender", "spender-3", 100],
  ])(
    "a repeated %s of %s counts nothing, and another amount is refused",
    async (action, customerId, idempotencyKey, amount) => {
      const { balance } = recording.answers[`/v1/usage/api-calls/balance?customerId=${customerId}`];
      const repeat = (amount: number) =>
        call("POST", `/v1/usage/api-calls/${action}`, { customerId, idempotencyKey, amount });

      expect(await repeat(amount)).toMatchObject({ status: 200, body: { balance } });
      expect((await repeat(amount + 1)).status).toBe(409);
    },
  );

  test.each(["pack_next_owner", "opening", "refunded", "spender"])(
    "%s can spend their balance, and no more",
    async (customerId) => {
      const { balance } = recording.answers[`/v1/usage/api-calls/balance?customerId=${customerId}`];
      const consume = (amount: number) => call("POST", "/v1/usage/api-calls/consume", { customerId, amount });

      expect((await consume(balance + 1)).status).toBe(429);
      expect(await consume(balance)).toMatchObject({ status: 200, body: { balance: 0 } });
    },
  );
}
