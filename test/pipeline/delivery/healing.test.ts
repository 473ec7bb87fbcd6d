import { describe, expect, test } from "vitest";
import { receiverAttention } from "../../../lib/features/receivers/attention.ts";
import { DAY, MINUTE, read } from "../../support/billhook.ts";
import { setUpDelivery } from "../../support/delivery.ts";

const HOUR = 60 * MINUTE;

/** A receiver that is down, and that always refuses the customers whose id starts with "refused". */
async function outage(changes = {}) {
  const made = await setUpDelivery(changes);
  const { billhook, app } = made;
  const { id } = await made.register();
  const receiver = { isUp: false };
  const taken = new Set<string>();
  app.answer = ({ event }) => {
    const { id: customerId } = event.data.customer;
    if (!receiver.isUp || customerId.startsWith("refused")) return 503;
    taken.add(customerId);
    return 200;
  };
  async function signUp(...customerIds: string[]) {
    for (const customerId of customerIds) made.newCustomer(customerId);
    await billhook.send(billhook.stripe.take(), { atOnce: customerIds.length > 5 });
  }
  /** The retry schedule, and then steps of an hour, or more. */
  async function wait(ms: number, stepMs = HOUR) {
    await billhook.advance(16 * MINUTE);
    for (let passed = 0; passed < ms; passed += stepMs) await billhook.skip(stepMs);
  }
  const state = async () => (await read(billhook, `/v1/webhook-endpoints/${id}`)).endpoint.state;
  return { ...made, id, receiver, taken, signUp, wait, state, attention: () => receiverAttention(made.context) };
}

const names = (count: number, prefix: string) => Array.from({ length: count }, (_, n) => `${prefix}_${n}`);

describe("an outage", () => {
  test("of three days heals with no person and no traffic, across a restart", async () => {
    const { billhook, receiver, taken, signUp, wait, deliveries } = await outage();
    await signUp("a", "b", "c");
    await wait(3 * DAY);
    await billhook.restart();
    expect(await deliveries("failed")).toHaveLength(3);
    receiver.isUp = true;
    await billhook.advance(61 * MINUTE);
    expect([...taken].sort()).toEqual(["a", "b", "c"]);
    expect(await read(billhook, "/v1/attention")).toMatchObject({ items: [] });
  });

  test("costs an event one attempt an hour, and keeps the first five in its log", async () => {
    const { billhook, signUp, wait, times, deliveries } = await outage();
    await signUp("a");
    await billhook.advance(3 * HOUR);
    expect(times().map((seconds) => seconds / 60)).toEqual([0, 1, 3, 7, 15, 75, 135]);
    await wait(3 * DAY);
    const [{ attempts }] = await deliveries("failed");
    expect(attempts).toHaveLength(50);
    expect(attempts.slice(0, 5).map(({ round }) => round)).toEqual([0, 0, 0, 0, 0]);
  });

  test("tries a backlog of several pages each hour, and then sends it all once", async () => {
    const { billhook, receiver, taken, attempts, signUp, wait } = await outage();
    await signUp(...names(450, "org"));
    await wait(2 * HOUR);
    expect(attempts.length - 5 * 450).toBe(2 * 450);
    receiver.isUp = true;
    attempts.length = 0;
    await billhook.advance(63 * MINUTE);
    expect([taken.size, attempts.length]).toEqual([450, 450]);
  });

  test("ends within a minute when a new event gets through", async () => {
    const { billhook, receiver, taken, signUp } = await outage();
    await signUp("a");
    await billhook.advance(20 * MINUTE);
    receiver.isUp = true;
    await signUp("b");
    await billhook.advance(MINUTE);
    expect([...taken]).toEqual(["b", "a"]);
  });

  test("heals after one success and a relapse, of three days each", async () => {
    const { billhook, receiver, taken, signUp, wait } = await outage();
    await signUp("a", "b");
    await wait(3 * DAY, 6 * HOUR);
    receiver.isUp = true;
    await signUp("glimpse");
    receiver.isUp = false;
    await wait(3 * DAY, 6 * HOUR);
    receiver.isUp = true;
    await billhook.advance(2 * HOUR);
    expect([...taken].sort()).toEqual(["a", "b", "glimpse"]);
  });

  test("heals however often it relapses, while each return lets something through", async () => {
    const { billhook, app, signUp, wait, deliveries } = await outage();
    let room = 0;
    app.answer = () => (room-- > 0 ? 200 : 503);
    await signUp(...names(4, "org"));
    for (let left = 3; left >= 0; left--) {
      await wait(3 * DAY - HOUR, 71 * HOUR);
      room = 1;
      await billhook.advance(80 * MINUTE);
      expect(await deliveries("failed")).toHaveLength(left);
    }
  });

  test("is not hidden by events that the receiver always refuses", async () => {
    const { billhook, receiver, taken, signUp, wait } = await outage();
    await signUp(...names(10, "refused_early"));
    await signUp("a");
    await signUp(...names(320, "refused_late"));
    await wait(2 * HOUR);
    receiver.isUp = true;
    await billhook.advance(61 * MINUTE);
    expect([...taken]).toEqual(["a"]);
  });

  test("stands until it is replayed, with autoReplay off", async () => {
    const { receiver, attempts, signUp, wait, attention, id } = await outage({ delivery: { autoReplay: false } });
    await signUp("a", "b");
    await wait(0);
    receiver.isUp = true;
    await signUp("c");
    await wait(DAY, 6 * HOUR);
    expect(attempts).toHaveLength(11);
    expect(await attention()).toMatchObject([
      { detail: "Works again, 2 to replay", remedy: expect.stringContaining(`billhook replay ${id}`) },
    ]);
  });

  test("that the last release recorded heals too, unless it is old", async () => {
    const { billhook, context, id, receiver, taken, signUp, wait } = await outage({ delivery: { autoReplay: false } });
    await signUp("old");
    await wait(30 * DAY, 30 * DAY);
    await signUp("recent");
    await wait(DAY, DAY);
    const health = { failingSince: 1, lastError: "HTTP 503", awaitsReplay: true };
    const item = { pk: `setting#health#${id}`, sk: "record", version: 99, data: health };
    await context.store.write([{ op: "put", item }]);
    receiver.isUp = true;
    await billhook.restart({ config: { entitlements: {}, products: [] } });
    await billhook.advance(2 * HOUR);
    expect([...taken]).toEqual(["recent"]);
  });
});

describe("an event that a working receiver always refuses", () => {
  test.each([
    ["with daily traffic", true],
    ["with no traffic", false],
  ])("stands as failed within a week, and costs nothing after, %s", async (_, hasTraffic) => {
    const { receiver, taken, attempts, signUp, wait, deliveries } = await outage();
    receiver.isUp = true;
    await signUp("refused");
    for (let day = 0; day < 7; day++) {
      await wait(DAY, 4 * HOUR);
      if (hasTraffic) await signUp(`org_${day}`);
    }
    attempts.length = 0;
    await signUp("later");
    await wait(3 * DAY, 4 * HOUR);
    expect(await deliveries("failed")).toMatchObject([{ customerId: "refused" }]);
    // With no traffic it was given up, and what failed has one more attempt when a trial resumes it.
    expect([attempts.length, taken.has("later")]).toEqual([hasTraffic ? 1 : 2, true]);
  });
});

describe("a receiver that has only failed for five days", () => {
  test("costs no more attempts, is listed, and gets all that it missed when it is resumed", async () => {
    const { billhook, id, receiver, taken, attempts, signUp, wait, state, attention, register } = await outage();
    const since = billhook.clock.now();
    await signUp("a", "b");
    await wait(46 * HOUR, 23 * HOUR);
    await signUp("b2");
    await wait(70 * HOUR, 10 * HOUR);
    expect(await state()).toBe("failing");
    await wait(5 * HOUR);
    expect(await state()).toBe("given_up");

    attempts.length = 0;
    await signUp("c");
    await register();
    await wait(60 * DAY, 20 * DAY);
    expect(attempts).toEqual([]);
    const [item] = await attention();
    expect(item).toMatchObject({ since, detail: "Given up after five days of failures (HTTP 503)" });
    expect(item.remedy).toContain(`billhook receivers resume ${id}`);

    receiver.isUp = true;
    await billhook.api("POST", `/v1/webhook-endpoints/${id}/resume`);
    await wait(HOUR);
    expect([[...taken].sort(), await state(), await attention()]).toEqual([["a", "b", "b2", "c"], "healthy", []]);
  });

  test("has five days again after a resume", async () => {
    const { billhook, id, signUp, wait, state } = await outage();
    await signUp("a", "b");
    await wait(6 * DAY, 12 * HOUR);
    await billhook.api("POST", `/v1/webhook-endpoints/${id}/resume`);
    await wait(4 * DAY, 12 * HOUR);
    expect(await state()).toBe("failing");
    await wait(2 * DAY, 12 * HOUR);
    expect(await state()).toBe("given_up");
  });

  test("is given up though it was sent one customer's events, and more like them cost nothing", async () => {
    const { billhook, attempts, signUp, wait, state, attention } = await outage();
    const rename = (name: string) => billhook.api("POST", "/v1/customers", { id: "a", name });
    await signUp("a");
    await wait(5 * DAY, 12 * HOUR);
    await wait(HOUR);
    expect(await state()).toBe("given_up");
    attempts.length = 0;
    await rename("Ada");
    await wait(9 * DAY, DAY);
    expect([attempts.length, (await attention()).length]).toEqual([0, 1]);
  });

  test("costs four trials in all, however many other customers' events follow", async () => {
    const { attempts, signUp, wait, state } = await outage();
    await signUp("a");
    await wait(6 * DAY, 12 * HOUR);
    attempts.length = 0;
    for (let day = 0; day < 8; day++) {
      await signUp(...names(3, `org_${day}`));
      await wait(DAY, 12 * HOUR);
    }
    expect([attempts.length, await state()]).toEqual([4, "given_up"]);
  });
});

describe("a quiet, working receiver that was sent only events which it always refuses", () => {
  async function afterRefusals(days: number) {
    const made = await outage();
    made.receiver.isUp = true;
    await made.signUp("refused_1", "refused_2");
    await made.wait(DAY, 12 * HOUR);
    await made.signUp("refused_1b");
    await made.wait((days - 1) * DAY, 12 * HOUR);
    return made;
  }

  test("heals within two hours of an outage that spans the fifth day", async () => {
    const { receiver, taken, signUp, wait } = await afterRefusals(4.5);
    receiver.isUp = false;
    await signUp("a");
    await wait(3 * DAY - HOUR, 71 * HOUR);
    receiver.isUp = true;
    await wait(HOUR);
    expect([...taken]).toEqual(["a"]);
  });

  test("is resumed by another customer's event after it was given up", async () => {
    const { taken, signUp, wait, state } = await afterRefusals(6);
    expect(await state()).toBe("given_up");
    await signUp("a", "b");
    await wait(0);
    expect([...taken].sort()).toEqual(["a", "b"]);
  });

  test("gets that event even if it meets an outage of three days", async () => {
    const { receiver, taken, signUp, wait } = await afterRefusals(6);
    receiver.isUp = false;
    await signUp("a");
    await wait(3 * DAY - 2 * HOUR, 2 * HOUR);
    receiver.isUp = true;
    await wait(6 * HOUR);
    expect([...taken]).toEqual(["a"]);
  });
});

describe("a paused receiver", () => {
  test.each([
    [true, ["failed", "waited"]],
    [false, ["waited"]],
  ])("is sent what failed before a long pause, if autoReplay is on: %s", async (autoReplay, expected) => {
    const { billhook, id, receiver, taken, signUp, wait } = await outage({ delivery: { autoReplay } });
    await signUp("failed");
    await wait(0);
    await billhook.api("POST", `/v1/webhook-endpoints/${id}/pause`);
    await signUp("waited");
    await wait(8 * DAY, 8 * DAY);
    receiver.isUp = true;
    await billhook.api("POST", `/v1/webhook-endpoints/${id}/resume`);
    await wait(0);
    expect([...taken].sort()).toEqual(expected);
  });

  test("is listed after a day, if deliveries wait", async () => {
    const { billhook, id, signUp, wait, attention } = await outage();
    const since = billhook.clock.now();
    await billhook.api("POST", `/v1/webhook-endpoints/${id}/pause`);
    await signUp("a", "b");
    await wait(23 * HOUR, 23 * HOUR);
    await billhook.api("POST", `/v1/webhook-endpoints/${id}/pause`);
    expect(await attention()).toEqual([]);
    await wait(HOUR);
    expect(await attention()).toMatchObject([{ kind: "paused_receiver", detail: "Paused, 2 waiting", since }]);
  });

  test("is not listed with nothing waiting", async () => {
    const { billhook, id, wait, attention } = await outage();
    await billhook.api("POST", `/v1/webhook-endpoints/${id}/pause`);
    await wait(2 * DAY, DAY);
    expect(await attention()).toEqual([]);
  });

  test("that was failing is not said to be retried, and is not probed", async () => {
    const { billhook, id, attempts, signUp, wait, attention } = await outage();
    await signUp("a");
    await wait(0);
    await signUp("b");
    await billhook.api("POST", `/v1/webhook-endpoints/${id}/pause`);
    await wait(3 * HOUR);
    expect(attempts).toHaveLength(6);
    expect(await attention()).toMatchObject([
      { detail: "Paused, 1 waiting and 1 to replay", remedy: expect.not.stringContaining("retried") },
    ]);
  });
});
