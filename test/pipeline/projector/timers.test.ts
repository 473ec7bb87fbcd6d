import { expect, test, vi } from "vitest";
import { DAY, MINUTE } from "../../support/billhook.ts";
import { setUpProjector } from "./support.ts";

const YEAR = 365 * DAY;
const TASK = { kind: "refresh", refs: [] };

test.each([MINUTE, YEAR])(
  "a task due in %d ms takes one wake, outlasts the table's expiry, and runs on time",
  async (wait) => {
    const { billhook, context, addTask, outcomeOf } = await setUpProjector();
    const wakes = vi.spyOn(context.queue, "wake");
    const dueAt = billhook.clock.now() + wait;
    const id = await addTask(TASK, wait);

    await billhook.skip(wait - 1);
    expect(await outcomeOf(id)).toBeUndefined();
    await billhook.advance(1);

    expect(await outcomeOf(id)).toMatchObject({ status: "completed", at: dueAt });
    expect(wakes.mock.calls).toEqual([[id, dueAt]]);
  },
);

test("the sweeper runs a timer that was lost, within six minutes of its time", async () => {
  const { billhook, context, addTask, outcomeOf } = await setUpProjector();
  vi.spyOn(context.queue, "wake").mockResolvedValueOnce();
  const id = await addTask(TASK, YEAR);

  await billhook.skip(YEAR);
  expect(await outcomeOf(id)).toBeUndefined();
  await billhook.advance(6 * MINUTE);

  expect(await outcomeOf(id)).toMatchObject({ status: "completed" });
});

test("a timer survives a restart", async () => {
  const { billhook, addTask, outcomeOf } = await setUpProjector();
  const dueAt = billhook.clock.now() + YEAR;
  const id = await addTask(TASK, YEAR);

  await billhook.skip(DAY);
  await billhook.restart();
  await billhook.skip(YEAR - DAY);

  expect(await outcomeOf(id)).toMatchObject({ at: dueAt });
});

test("while a task waits for Stripe, events are projected and delivered", async () => {
  const { billhook, attempts, register, newCustomer, release, addTask, outcomeOf } = await setUpProjector();
  await register();
  let answer = () => {};
  const asked = new Promise<void>((hasAsked) => {
    const run = () =>
      new Promise<void>((resolve) => {
        answer = resolve;
        hasAsked();
      });
    release({ tasks: { askStripe: { run, callsStripe: true } } });
  });
  const id = await addTask({ kind: "askStripe" });
  await asked;

  newCustomer();
  await billhook.post(billhook.stripe.take()[0]);
  await vi.waitFor(() => expect(attempts).toHaveLength(1), { timeout: 20_000, interval: 5 });

  answer();
  await billhook.settle();
  expect(await outcomeOf(id)).toMatchObject({ status: "completed" });
});
