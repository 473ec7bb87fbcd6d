import { stripeSignature } from "billhook/testing";
import { describe, expect, test, vi } from "vitest";
import { EVENT_LOG } from "../../../lib/engine/ledger.ts";
import { UnavailableError } from "../../../lib/engine/store/errors.ts";
import { shardOf } from "../../../lib/engine/store/keys.ts";
import { ingest, recordEvent } from "../../../lib/pipeline/ingest/ingest.ts";
import { sweep } from "../../../lib/pipeline/sweeper/sweep.ts";
import { MINUTE, read } from "../../support/billhook.ts";
import { setUpDelivery } from "../../support/delivery.ts";

async function start() {
  const made = await setUpDelivery();
  const { billhook, context } = made;
  return {
    ...made,
    receiver: await made.register(),
    loseStream: () => vi.spyOn(context.store, "onEntry").mockImplementation(() => {}),
    lose: (method: "send" | "schedule" | "wake") => vi.spyOn(context.queue, method).mockResolvedValueOnce(),
    sweeps: () => billhook.reports.filter(({ what }) => what === "swept"),
  };
}

test("an event whose stream record was lost is projected and delivered within six minutes", async () => {
  const { billhook, loseStream, newCustomer, times, sweeps } = await start();
  loseStream();
  newCustomer();
  await billhook.send();
  await billhook.advance(30 * MINUTE);
  expect(times()).toEqual([360]);
  expect(sweeps().filter(({ entries }) => entries)).toMatchObject([{ entries: 1 }]);
});

test("a delivery whose message was lost is made, even when the sweeper's own message is lost too", async () => {
  const { billhook, lose, newCustomer, times } = await start();
  lose("send").mockResolvedValueOnce();
  newCustomer();
  await billhook.send();
  await billhook.advance(30 * MINUTE);
  expect(times()).toEqual([420]);
});

test("a retry whose schedule was lost is made late, and the round goes on from there", async () => {
  const { billhook, app, lose, newCustomer, times } = await start();
  lose("schedule");
  app.answer = () => 500;
  newCustomer();
  await billhook.send();
  await billhook.advance(60 * MINUTE);
  expect(times()).toEqual([0, 420, 540, 780, 1260]);
});

test("a task whose wake was lost is run", async () => {
  const { billhook, attempts, lose } = await start();
  lose("wake");
  for (const amount of [1, 2]) {
    await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId: "user_1", amount });
    await billhook.settle();
  }
  await billhook.advance(7 * MINUTE);
  expect(attempts.map(({ event }) => event.data.balance.consumed)).toEqual([1, 3]);
});

test("what is finished is checked once, and sent no second time", async () => {
  const { billhook, context, attempts, newCustomer, sweeps } = await start();
  newCustomer();
  await billhook.send();
  const reads = vi.spyOn(context.store, "get");
  await billhook.advance(30 * MINUTE);
  expect(reads.mock.calls.flatMap(([keys]) => keys).filter(({ sk }) => sk === "outcome")).toHaveLength(1);
  expect(attempts).toHaveLength(1);
  expect(sweeps().filter(({ entries, deliveries }) => entries || deliveries)).toEqual([]);
});

test("a paused receiver's deliveries wait", async () => {
  const { billhook, receiver, newCustomer, times } = await start();
  await billhook.api("POST", `/v1/webhook-endpoints/${receiver.id}/pause`, {});
  newCustomer();
  await billhook.send();
  await billhook.advance(30 * MINUTE);
  await billhook.api("POST", `/v1/webhook-endpoints/${receiver.id}/resume`, {});
  await billhook.advance(30 * MINUTE);
  expect(times()).toEqual([1800]);
});

test.each([new UnavailableError("throttled"), new TypeError("a fault of our own")])(
  "an entry that keeps meeting %s holds up none behind it, and is not forgotten",
  async (error) => {
    const { billhook, context, attempts, loseStream, newCustomer } = await start();
    // More than a page of one shard of the log.
    const ids = Array.from({ length: 2000 }, (_, n) => `evt_${1000 + n}`)
      .filter((id) => shardOf(EVENT_LOG, id) === shardOf(EVENT_LOG, "evt_1000"))
      .slice(0, 210);
    for (const id of ids) newCustomer(`user_${id}`);
    const write = context.store.write.bind(context.store);
    const writes = vi.spyOn(context.store, "write").mockImplementation(async (some) => {
      if (some[0].item.pk === "entry#evt_1000" && some[0].item.sk === "outcome") throw error;
      return write(some);
    });
    loseStream();
    await billhook.send(
      billhook.stripe.take().map((event, n) => ({ ...event, id: ids[n] })),
      { atOnce: true },
    );
    await billhook.advance(7 * MINUTE);
    expect(attempts).toHaveLength(209);
    expect(billhook.reports).toContainEqual(expect.objectContaining({ during: "projection", error: String(error) }));

    writes.mockRestore();
    await billhook.advance(MINUTE);
    expect(attempts).toHaveLength(210);
  },
);

test("a restart takes up what is unfinished at once", async () => {
  const { billhook, lose, loseStream, newCustomer, times } = await start();
  lose("send");
  newCustomer("user_1");
  await billhook.send();
  loseStream();
  newCustomer("user_2");
  await billhook.send();
  expect(times()).toEqual([]);
  await billhook.restart();
  expect(times()).toEqual([0, 0]);
});

describe("an event that is acknowledged under a clock that went back, and whose stream record is lost", () => {
  /** Every shard's cursor is recent, and the clock is then 15 minutes behind. */
  async function stepBack() {
    const made = await start();
    const { billhook, newCustomer, loseStream } = made;
    for (let n = 0; n < 100; n++) newCustomer(`earlier_${n}`);
    await billhook.send();
    await billhook.advance(7 * MINUTE);
    billhook.clock.jump(-15 * MINUTE);
    loseStream();
    newCustomer("late");
    const [event] = billhook.stripe.take();
    return { ...made, event, statusOf: async () => (await read(billhook, `/v1/events/${event.id}`)).event.status };
  }

  test.each([0, 15])("is applied after a crash, with the clock put forward by %d minutes", async (minutes) => {
    const { billhook, event, statusOf } = await stepBack();
    await billhook.send([event]);
    billhook.clock.jump(minutes * MINUTE);
    await billhook.restart();
    expect(await statusOf()).toBe("completed");
  });

  test("is applied by a sweeper that shares that clock", async () => {
    const { billhook, context, event, statusOf } = await stepBack();
    await recordEvent(context, event, JSON.stringify(event));
    await sweep(context);
    await billhook.advance(30 * MINUTE);
    expect(await statusOf()).toBe("completed");
  });

  test("is applied when only ingest had that clock", async () => {
    const { billhook, context, event, statusOf } = await stepBack();
    const slowClock = { ...billhook.clock, now: () => billhook.clock.now() - 15 * MINUTE };
    billhook.clock.jump(15 * MINUTE);
    const body = JSON.stringify(event);
    const signature = stripeSignature(body, billhook.webhookSecret, Math.floor(billhook.clock.now() / 1000));
    await ingest({ ...context, clock: slowClock }, Buffer.from(body), signature);
    await billhook.advance(7 * MINUTE);
    expect(await statusOf()).toBe("completed");
  });
});

test("it counts what needs a person once that has lasted five minutes, but never a declined card", async () => {
  const { billhook } = await start();
  const s = billhook.stripe;
  const payer = s.customer({ metadata: { customerId: "user_1" } }, "customer.created");
  const invoice = s.invoice(payer, s.subscribe(payer, "price_unlisted"));
  s.finalize(invoice);
  s.failPayment(invoice);
  await billhook.send();
  await billhook.advance(6 * MINUTE);
  expect((await read(billhook, "/v1/attention")).items).toHaveLength(2);
  expect(billhook.reports.filter(({ what }) => what === "attention").map(({ alarming }) => alarming)).toEqual([
    0, 0, 0, 0, 1, 1,
  ]);
});
