import { expect, test } from "vitest";
import { entryOfEvent, putEntry, putOutcome } from "../../../lib/engine/ledger.ts";
import { accessOf, credits, DAY, MINUTE, owned, PRO, read } from "../../support/billhook.ts";
import { all, names, setUpOutage, unreadable } from "./support.ts";

const ids = (rows) => rows.map(({ id }) => id);

test("events are listed newest first, whole or by status, at any page size", async () => {
  const { billhook, s } = await setUpOutage();
  const sent = { completed: [], ignored: [], failed: [], "": [] };
  const makers = {
    completed: () => s.customer({}, "customer.created"),
    ignored: () => s.emit("balance.available", { object: "balance" }),
    failed: () => unreadable(s),
  };
  for (const [status, make] of Array(4).fill(Object.entries(makers)).flat()) {
    make();
    for (const list of [status, ""]) sent[list].unshift(s.events[0].id);
    await billhook.send();
    await billhook.advance(1000);
  }
  for (const [status, expected] of Object.entries(sent)) {
    for (const limit of [1, 3, 100]) {
      expect(ids(await all(billhook, "events", status && `status=${status}`, limit))).toEqual(expected);
    }
  }
});

test("an event that waits for the projector is listed as received", async () => {
  const { billhook, s, signUp } = await setUpOutage();
  await signUp(...names(60));
  await billhook.advance(10 * MINUTE);
  billhook.system.context.store.onEntry = () => {};
  const event = s.emit("balance.available", { object: "balance" });
  await billhook.send();
  const waiting = { id: event.id, type: event.type, status: "received", projectedAt: null };
  expect(await read(billhook, "/v1/events?status=received")).toMatchObject({ events: [waiting], nextCursor: null });
  expect((await read(billhook, `/v1/events/${event.id}`)).event).toMatchObject(waiting);
});

test("replaying an event whose cause is gone applies it, and says what it sent", async () => {
  const { billhook, cli, s, cus, outage } = await setUpOutage();
  outage.status = 200;
  s.subscribe(cus, "price_pro", owned("org_1"));
  const [event] = s.take();
  // As an older billhook that could not read it would have left it.
  const [at, { id: entryId, type }] = [billhook.clock.now(), event];
  const outcome = {
    entryId,
    type,
    receivedAt: at,
    at,
    status: "failed",
    error: "unreadable",
    emitted: [],
    previous: [],
  };
  await billhook.system.context.store.write([putEntry(entryOfEvent(event, "", at)[0]), putOutcome(outcome)]);
  expect((await cli("attention")).stdout).toContain(`billhook replay ${entryId}`);

  const { code, stdout } = await cli("replay", entryId);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/is completed. It sent .*subscription.updated/)]);
  expect(await accessOf(billhook, "org_1")).toEqual(PRO);
  expect((await read(billhook, "/v1/attention")).items).toEqual([]);
});

test("a replay changes nothing when the event is completed, and exits with 1 when it fails again", async () => {
  const { billhook, cli, s, cus } = await setUpOutage();
  s.checkout(cus, credits("org_1"));
  unreadable(s);
  const [completed, failed] = ids(s.events);
  await billhook.send();
  expect(await cli("replay", completed)).toMatchObject({ code: 0, stdout: expect.stringContaining("Nothing changed") });
  expect(await cli("replay", failed)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/failed again: .*items/),
  });
  expect(await cli("replay", "evt_unknown")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no such event"),
  });
  expect((await accessOf(billhook, "org_1")).calls).toBe(1100);
  expect(ids(await all(billhook, "events", "status=failed"))).toEqual([failed]);
});

test("a failed event is kept until it is dismissed, and then expires", async () => {
  const { billhook, cli, s } = await setUpOutage();
  const { id } = unreadable(s);
  await billhook.send();
  const expire = () => billhook.system.context.store.expire((billhook.clock.now() + 100 * DAY) / 1000);
  await expire();
  expect((await cli("attention", "dismiss", "failed_event", id)).code).toBe(0);
  await billhook.settle();
  expect((await cli("events", id)).stdout).toMatch(/ignored\n {2}Dismissed after it failed/);
  expect((await read(billhook, "/v1/attention")).items).toEqual([]);
  await expire();
  expect((await billhook.api("GET", `/v1/events/${id}`)).status).toBe(404);
});

test("a dismissed concern stays away until it changes", async () => {
  const { billhook, cli, s, cus, flaky, outage } = await setUpOutage();
  outage.status = 200;
  const subscription = s.subscribe(cus, "price_odd", owned("org_1"));
  const listed = () => billhook.send().then(async () => (await read(billhook, "/v1/attention")).items);
  expect(await listed()).toMatchObject([{ kind: "unknown_price", subjectId: subscription.id, detail: "price_odd" }]);
  await cli("attention", "dismiss", "unknown_price", subscription.id);
  s.wait();
  s.update(subscription, { cancel_at_period_end: true });
  expect(await listed()).toEqual([]);
  expect((await cli("attention", "dismiss", "unknown_price", subscription.id)).stderr).toContain("no such item");
  s.wait();
  s.switchPlan(subscription, "price_odder");
  expect(await listed()).toMatchObject([{ detail: "price_odder" }]);
  expect((await cli("attention", "dismiss", "failing_receiver", flaky.id)).stderr).toContain("as long as it fails");
});

test("traffic puts events and standing failures in their hours", async () => {
  const { billhook, s, signUp } = await setUpOutage({ now: Date.parse("2026-03-09T10:00:00Z") });
  await signUp(...names(3));
  await billhook.advance(60 * MINUTE - 1);
  unreadable(s);
  await billhook.send();
  await billhook.advance(1);
  await signUp("org_late");
  const series = (...last: number[]) => ({ counts: [...Array(22).fill(0), ...last], accuracy: "exact" });
  expect(await read(billhook, "/v1/traffic")).toEqual({
    from: "2026-03-08T12:00:00.000Z",
    bucketMs: 60 * MINUTE,
    received: series(4, 1),
    failedEvents: series(1, 0),
    failedDeliveries: series(3, 0),
  });
});
