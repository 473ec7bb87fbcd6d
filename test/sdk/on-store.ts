// What must hold on every store: the exported suite, and the promises that rest on it, against the real system.
import { type GuapStore, guapStoreSuite } from "billhook/sdk";
import { expect, test } from "vitest";
import { owned, SECOND } from "../support/billhook.ts";
import { gate, setUpProcesses } from "./support.ts";

export function testOnStore(emptyStore: () => GuapStore | Promise<GuapStore>) {
  test.each(guapStoreSuite)("$name", async ({ run }) => run(await emptyStore()));

  test("copies that reach several processes at once run the hooks once", async () => {
    const { s, cus, process, emitted } = await setUpProcesses(await emptyStore());
    s.subscribe(cus, "price_pro", owned("acme"));
    const [event] = await emitted("subscription.updated");
    const [hook, othersRefused] = [gate(), gate()];
    let [runs, answered] = [0, 0];
    const hooks = { onSubscribe: () => runs++ || hook.opened };

    const posts = Array.from({ length: 6 }, () =>
      process({ hooks })
        .post(event)
        .finally(() => ++answered === 5 && othersRefused.open()),
    );
    await othersRefused.opened;
    hook.open();

    expect((await Promise.all(posts)).sort()).toEqual([200, 409, 409, 409, 409, 409]);
    expect(await process({ hooks }).post(event)).toBe(200);
    expect(runs).toBe(1);
  });

  test("a claim whose holder died is taken over once its lease has passed", async () => {
    const { billhook, s, cus, process, emitted } = await setUpProcesses(await emptyStore());
    s.subscribe(cus, "price_pro", owned("acme"));
    const [event] = await emitted("subscription.updated");
    const [entered, frozen] = [gate(), gate()];
    const seen = [];
    const dying = process({
      hooks: { onSubscribe: () => entered.open() ?? frozen.opened, onEvent: () => seen.push("late") },
    });
    const heir = process({ hooks: { onSubscribe: ({ previous }) => seen.push(previous) } });
    const first = dying.post(event);
    await entered.opened;

    await billhook.advance(29 * SECOND);
    expect(await heir.post(event)).toBe(409);
    await billhook.advance(SECOND);
    expect(await heir.post(event)).toBe(200);

    frozen.open();
    expect(await first).toBe(500);
    expect(await heir.post(event)).toBe(200);
    expect(seen).toEqual([null]);
  });

  test("events about one subscription that arrive at once leave the latest", async () => {
    const { s, cus, process, emitted } = await setUpProcesses(await emptyStore());
    const subscription = s.subscribe(cus, "price_pro", owned("acme"));
    for (let n = 1; n <= 8; n++) {
      s.wait();
      s.update(subscription, owned("acme", { n: String(n) }));
    }
    const events = await emitted("subscription.updated");
    let subscribed = 0;
    const hooks = { onSubscribe: () => subscribed++ };

    await Promise.all(events.map((event) => process({ hooks }).post(event)));

    const latest = await process().local.snapshot("subscription", events[0].data.subscription.id);
    expect([latest.metadata.n, subscribed]).toEqual(["8", 1]);
  });

  test("a read that raced another process's invalidation is not cached", async () => {
    const { s, cus, process, emitted } = await setUpProcesses(await emptyStore());
    const customerId = "a\u0000'%😀".repeat(40);
    const subscription = s.subscribe(cus, "price_pro", owned(customerId));
    await emitted();
    const [reader, receiver] = [process(), process()];
    reader.wire.afterAnswer = async () => {
      reader.wire.afterAnswer = async () => {};
      s.cancel(subscription);
      await receiver.postAll(await emitted());
    };

    expect(await reader.client.has("sso", { customerId })).toBe(true);
    expect(await reader.client.has("sso", { customerId })).toBe(false);
    expect(await receiver.client.has("sso", { customerId })).toBe(false);
    expect([reader.calls.length, receiver.calls.length]).toEqual([2, 0]);
  });
}
