// What waits for a time, or for Stripe, on the deployed system.
import { expect, test } from "vitest";
import { entryIdOf, outcomeKey, putTask } from "../../lib/engine/ledger.ts";
import { DAY, MINUTE, owned } from "../support/billhook.ts";
import { deploy, eventually } from "./deployment.ts";

const { cloud, stripe: s, send, receiver } = await deploy({ timeScale: 15 });
const { recorder, scheduler } = cloud;

async function addTask(task: object, dueAt: number): Promise<string> {
  const put = putTask(task, dueAt);
  await cloud.store.write([put]);
  await cloud.stream.poll();
  await cloud.idle();
  return entryIdOf(put.item);
}

const callsNaming = (entryId: string, operations: RegExp) =>
  recorder.calls.filter(
    ({ operation, request }) => operations.test(operation) && JSON.stringify(request).includes(entryId),
  );

test("a task due in a year is one schedule, which the scheduler's role may send to the projector", async () => {
  const waiting = await addTask({ kind: "refresh", refs: [] }, Date.now() + 365 * DAY);
  expect(callsNaming(waiting, /Send|Schedule/).map(({ operation }) => operation)).toEqual(["CreateSchedule"]);

  // It is fired so early that the projector must schedule it again, and must not run it.
  scheduler.earlyByMs.push(60 * MINUTE);
  const fired = await addTask({ kind: "refresh", refs: [] }, Date.now() + 20 * MINUTE);
  await eventually(() => expect(callsNaming(fired, /CreateSchedule/)).toHaveLength(2));
  expect(await cloud.store.get([outcomeKey(fired)])).toEqual([undefined]);
});

test("a task that calls Stripe runs in no batch of the stream", async () => {
  const id = await addTask({ kind: "fetchLineItems", sessionId: "cs_1", tries: 0 }, Date.now());

  const [{ invocationId }] = callsNaming(id, /TransactWriteItems|PutItem/);
  const { event } = recorder.invocations.find((invocation) => invocation.id === invocationId);
  expect(event.Records[0].eventSource).toBe("aws:sqs");
});

test("a retry whose schedule fires early is still made, with no sweep", async () => {
  const app = await receiver(["subscription.updated"]);
  app.status = 503;
  scheduler.earlyByMs.push(MINUTE);
  s.subscribe(s.customer(), "price_pro", owned("org_early_retry"));
  await send();
  app.status = 200;

  await eventually(() => expect(app.deliveries).toHaveLength(2));
});
