// No view may read more as more is stored. STORED_EVENTS=100000 runs it at that size, and prints what each view took.
import { expect, test, vi } from "vitest";
import { chunks } from "../../../lib/billing/common/collections.ts";
import { eventIdAt } from "../../../lib/billing/events/stamping.ts";
import { putEntry, putOutcome } from "../../../lib/engine/ledger.ts";
import { putDelivery } from "../../../lib/pipeline/delivery/deliveries.ts";
import { DAY, read } from "../../support/billhook.ts";
import { setUpOutage } from "./support.ts";

const STORED = Number(process.env.STORED_EVENTS ?? 8000);

/** A day of completed events, each with a failed delivery, written as the pipeline would have left them. */
async function fill({ system: { context }, clock }, receiverId: string) {
  context.store.onEntry = () => {};
  const writes = Array.from({ length: STORED }, (_, n) => {
    const at = clock.now() - Math.floor(((n + 1) * DAY) / (STORED + 1));
    const [entryId, type, eventId] = [`evt_${n}`, "customer.updated", `${eventIdAt(at)}${"0".repeat(14)}${n % 8}`];
    const attempts = [{ at, durationMs: 1, round: 0, statusCode: 503, error: "HTTP 503", response: null }];
    const delivery = { receiverId, entryId, eventId, type, customerId: null, round: 0, tries: 1, dueAt: at, attempts };
    return [
      putEntry({ id: entryId, receivedAt: at, type }),
      putOutcome({ entryId, type, receivedAt: at, at, status: "completed", error: null, emitted: [], previous: [] }),
      putDelivery({ ...delivery, status: "failed" }, 0),
    ];
  });
  await Promise.all(chunks(writes.flat(), 99).map((some) => context.store.write(some)));
  await context.store.durable();
}

test("each view's reads have a ceiling, and it says when a count is not exact", async () => {
  const { billhook, cli, flaky, signUp } = await setUpOutage({ now: Date.parse("2026-03-09T23:59:59.999Z") });
  await signUp("org_1");
  await fill(billhook, flaky.id);
  const { store } = billhook.system.context;
  const spies = ["get", "query", "queryIndex"].map((method) => vi.spyOn(store, method));
  const ceilings = {
    attention: 1100,
    "webhook-endpoints": 3100,
    events: 400,
    "events?status=received": 4000,
    "events?status=failed": 300,
    deliveries: 500,
    "deliveries?status=failed": 120,
    "deliveries?status=skipped": 4000,
    "customers/report?customerId=org_1": 4700,
    "customers/timeline?customerId=org_1": 50,
    traffic: 35_000,
  };
  for (const [view, ceiling] of Object.entries(ceilings)) {
    for (const spy of spies) spy.mockClear();
    const startedAt = performance.now();
    await read(billhook, `/v1/${view}`);
    const ms = Math.round(performance.now() - startedAt);
    const rows = spies.flatMap(({ mock }) => mock.settledResults.flatMap(({ value }) => value)).length;
    if (process.env.STORED_EVENTS) console.log(`${view}: ${rows} rows, ${ms} ms`);
    expect(rows, view).toBeLessThanOrEqual(ceiling);
  }

  expect((await read(billhook, `/v1/webhook-endpoints/${flaky.id}`)).endpoint.failed).toEqual({
    count: 1000,
    capped: true,
  });
  expect((await cli("receivers")).stdout).toContain("1,000+");
  expect((await cli("deliveries", "--status", "skipped")).stdout).toContain("The list goes on");
  const { received } = await read(billhook, "/v1/traffic");
  expect(received.accuracy).toBe("estimated");
  expect(received.counts.reduce((a, b) => a + b) / STORED).toBeCloseTo(1, 0.7);
  const { failedDeliveries } = await read(billhook, "/v1/traffic?hours=720");
  expect([failedDeliveries.accuracy, Math.max(...failedDeliveries.counts)]).toEqual(["capped", 600]);
});
