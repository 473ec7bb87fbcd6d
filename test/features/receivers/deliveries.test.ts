import { expect, test } from "vitest";
import { undeliveredOf } from "../../../lib/features/receivers/undelivered.ts";
import { ALL_RETRIES, DAY, MINUTE, read } from "../../support/billhook.ts";
import { all, names, setUpOutage } from "../operations/support.ts";

const iso = (ms: number) => new Date(ms).toISOString();

test.each([1, 2, 7, 100])("pages of %i list each delivery of several receivers once, newest first", async (limit) => {
  const { billhook, app, signUp } = await setUpOutage();
  await billhook.receiver({ events: ["customer.updated"], answer: () => 500 });
  await signUp(...names(4, "early"));
  await billhook.advance(ALL_RETRIES);
  await signUp(...names(3, "late"));

  const expected = { "": app.events().length + 14, delivered: app.events().length, failed: 8, retrying: 6, pending: 0 };
  for (const [status, count] of Object.entries(expected)) {
    const rows = await all(billhook, "deliveries", status && `status=${status}`, limit);
    expect([rows.length, new Set(rows.map(({ id }) => id)).size], status).toEqual([count, count]);
    const times = rows.map(({ createdAt }) => createdAt);
    expect(times).toEqual(times.toSorted().reverse());
  }
});

test("a delivery shows each attempt, and when the next is due", async () => {
  const { billhook, cli, flaky, signUp } = await setUpOutage();
  const start = billhook.clock.now();
  await signUp("org_1");
  await billhook.advance(90_000);
  const [{ id }] = (await cli("deliveries", "--status", "retrying", "--json")).json().deliveries;
  const { delivery } = await read(billhook, `/v1/deliveries/${id}`);
  expect(delivery).toMatchObject({
    endpointId: flaky.id,
    customerId: "org_1",
    attempts: [start, start + MINUTE].map((at) => ({ at: iso(at), statusCode: 503, error: "HTTP 503" })),
    nextAttemptAt: iso(start + 3 * MINUTE),
  });
  expect((await cli("deliveries", id)).stdout).toMatch(/retrying .+\n.+HTTP 503\n.+HTTP 503\n.+is the next attempt/);
});

test("a replay takes only the period asked for, with both ends", async () => {
  const { billhook, cli, flaky, outage, signUp } = await setUpOutage();
  const times = [];
  for (const org of names(4)) {
    times.push(iso(billhook.clock.now()));
    await signUp(org);
    await billhook.advance(ALL_RETRIES);
  }
  outage.status = 200;
  const result = await cli("replay", flaky.id, "--since", times[1], "--until", times[2], "--json");
  expect(result.json()).toMatchObject({ outcome: "succeeded", count: 2 });
  const failed = await all(billhook, "deliveries", "status=failed");
  expect(failed.map(({ customerId }) => customerId)).toEqual(["org_3", "org_0"]);
});

test("one delivery can be replayed, and then be sent again with the same bytes", async () => {
  const { billhook, cli, flaky, outage, signUp, statuses } = await setUpOutage();
  await signUp(...names(2));
  await billhook.advance(ALL_RETRIES);
  const [{ id, eventId }] = await all(billhook, "deliveries", "status=failed");
  outage.status = 200;
  for (const _ of ["failed", "delivered"]) {
    expect(await cli("replay", id)).toMatchObject({ code: 0, stdout: "Replayed 1 delivery, and none failed.\n" });
  }
  expect(await statuses()).toEqual(["delivered", "failed"]);

  const { body, delivery } = await read(billhook, `/v1/deliveries/${id}`);
  const sent = flaky.deliveries.filter(({ event }) => event.id === eventId);
  expect(sent.map((one) => one.body)).toEqual(Array(7).fill(body));
  const { event } = await read(billhook, `/v1/events/${delivery.entryId}`);
  expect(event.domainEvents.map((one) => one.id)).toContain(eventId);
});

test("a receiver can be sent again what it took in a period, and no other receiver is", async () => {
  const { billhook, app, cli, flaky, outage, signUp } = await setUpOutage();
  outage.status = 200;
  await signUp("org_before");
  await billhook.advance(MINUTE);
  const since = iso(billhook.clock.now());
  await signUp(...names(120));
  const [first, others] = [flaky.deliveries.splice(0).slice(1), app.deliveries.length];
  expect((await cli("deliveries", "resend", flaky.id)).stderr).toContain("Give --since");
  expect((await cli("deliveries", "resend", flaky.id, "--since", since)).code).toBe(0);
  await billhook.advance(ALL_RETRIES);
  const bodies = (deliveries) => deliveries.map(({ body }) => body).sort();
  expect([bodies(flaky.deliveries), app.deliveries.length]).toEqual([bodies(first), others]);
});

test("a delivered event that is no longer kept is refused, with what to do instead", async () => {
  const { billhook, cli, flaky, outage } = await setUpOutage();
  outage.status = 200;
  const { delivery } = (await cli("receivers", "test", flaky.id, "--json")).json();
  expect(await read(billhook, `/v1/deliveries/${delivery.id}`)).toMatchObject({
    body: null,
    delivery: { entryId: null },
  });
  expect(await cli("replay", delivery.id)).toMatchObject({ code: 1, stderr: expect.stringMatching(/present state/) });
});

test("a customer's undelivered events are theirs that failed, are retried or wait for a pause", async () => {
  const { billhook, flaky, signUp } = await setUpOutage();
  const statusesOf = async (id: string) =>
    (await undeliveredOf(billhook.system.context.store, id)).map((one) => `${one.customerId} ${one.status}`);
  await signUp(...names(20));
  await billhook.advance(ALL_RETRIES);
  await billhook.api("POST", "/v1/customers", { id: "org_3", name: "Retried" });
  await billhook.advance(1000);
  await billhook.api("POST", `/v1/webhook-endpoints/${flaky.id}/pause`);
  await billhook.api("POST", "/v1/customers", { id: "org_3", name: "Waiting" });
  await billhook.settle();
  expect(await statusesOf("org_3")).toEqual(["org_3 pending", "org_3 retrying", "org_3 failed"]);
  expect(await statusesOf("nobody")).toEqual([]);
});

test("a replay into a receiver that is still down exits with 1, and loses nothing", async () => {
  const { billhook, cli, flaky, signUp, statuses } = await setUpOutage();
  await signUp(...names(3));
  for (const pick of [() => flaky.id, (failed) => failed[0].id]) {
    await billhook.advance(ALL_RETRIES);
    const result = await cli("replay", pick(await all(billhook, "deliveries", "status=failed")));
    expect(result).toMatchObject({ code: 1, stdout: expect.stringMatching(/still fails[\s\S]+HTTP 503/) });
  }
  await billhook.advance(ALL_RETRIES);
  expect(await statuses()).toEqual(["failed", "failed", "failed"]);
});

test("a replay exits with 1 when only an early delivery fails again", async () => {
  const { billhook, cli, signUp } = await setUpOutage();
  let refused = /org/;
  const picky = await billhook.receiver({ answer: ({ body }) => (refused.test(body) ? 500 : 200) });
  for (const org of names(3)) await signUp(org).then(() => billhook.advance(ALL_RETRIES));
  refused = /org_0/;
  expect((await cli("replay", picky.id, "--json")).json()).toMatchObject({
    outcome: "failed",
    failure: { customerId: "org_0" },
  });
});

test("a failed delivery can be replayed after its ledger entry has expired", async () => {
  const { billhook, cli, flaky, outage, signUp } = await setUpOutage();
  await signUp("org_1");
  await billhook.advance(ALL_RETRIES);
  await billhook.system.context.store.expire((billhook.clock.now() + 100 * DAY) / 1000);
  expect(await all(billhook, "events")).toEqual([]);
  outage.status = 200;
  expect((await cli("replay", flaky.id)).code).toBe(0);
  expect(flaky.deliveries.map(({ body }) => body)).toEqual(Array(6).fill(flaky.deliveries[0].body));
});

test("discarding needs consent, and spares what is still being retried", async () => {
  const { billhook, cli, flaky, signUp, statuses } = await setUpOutage();
  await signUp(...names(3));
  await billhook.advance(ALL_RETRIES);
  await signUp("org_late");
  expect(await cli("deliveries", "discard", flaky.id)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/--yes/),
  });
  await cli("deliveries", "discard", (await all(billhook, "deliveries", "status=failed"))[0].id, "--yes");
  expect(await statuses()).toEqual(["failed", "failed", "retrying", "skipped"]);
  await cli("deliveries", "discard", flaky.id, "--yes");
  await billhook.settle();
  expect(await statuses()).toEqual(["retrying", "skipped", "skipped", "skipped"]);
});

test("bad input is refused with its cause", async () => {
  const { billhook, flaky } = await setUpOutage();
  const endpointId = flaky.id;
  for (const [body, status, cause] of [
    [{}, 400, /either deliveryId/],
    [{ endpointId, deliveryId: "dlv_1" }, 400, /either deliveryId/],
    [{ endpointId, since: "yesterday" }, 400, /since: expected a time/],
    [{ endpointId, sinse: iso(0) }, 400, /sinse/],
    [{ endpointId, since: iso(2), until: iso(1) }, 400, /after until/],
    [{ endpointId: "whe_unknown" }, 404, /no such receiver/],
    [{ deliveryId: "dlv_unknown" }, 404, /no such delivery/],
  ]) {
    const answer = await billhook.api("POST", "/v1/deliveries/replay", body);
    expect(answer).toEqual({ status, body: { error: expect.stringMatching(cause) } });
  }
  expect((await billhook.api("GET", "/v1/deliveries?status=lost")).status).toBe(400);
});
