import { SchedulerClient } from "@aws-sdk/client-scheduler";
import { SQSClient } from "@aws-sdk/client-sqs";
import { expect, test } from "vitest";
import { SqsQueue } from "../../lib/aws/sqs-queue.ts";
import { UnavailableError } from "../../lib/engine/store/errors.ts";
import { LOST, NOW, ok, refusal, scriptedAws } from "./scripted-aws.ts";

async function setUp(...answers) {
  const { options, clock, requests } = await scriptedAws(...answers);
  const queue = new SqsQueue({
    sqs: new SQSClient({ ...options, useQueueUrlAsEndpoint: false, md5: false }),
    scheduler: new SchedulerClient(options),
    clock,
    timeScale: 1,
    deliveryQueueUrl: "deliveries",
    deliveryQueueArn: "arn:deliveries",
    wakeQueueUrl: "wakes",
    wakeQueueArn: "arn:wakes",
    deadLetterQueueArn: "arn:dead",
    scheduleGroup: "group",
    schedulerRoleArn: "arn:role",
  });
  return { queue, requests };
}

const message = (more = {}) =>
  ({ format: 2, receiverId: "whe_1", lane: 3, dueAt: NOW, deliveries: [], ...more }) as const;

test("equal messages go ten to a batch, in their lane's group, and none as a duplicate of another", async () => {
  const { queue, requests } = await setUp(ok());
  await queue.send(Array(25).fill(message()));
  expect(requests.map(({ Entries }) => Entries.length).sort()).toEqual([10, 10, 5]);
  const entries = requests.flatMap(({ Entries }) => Entries);
  expect(new Set(entries.map((entry) => entry.MessageDeduplicationId)).size).toBe(25);
  expect(new Set(entries.map((entry) => entry.MessageGroupId))).toEqual(new Set(["whe_1.3"]));
});

test("entries that fail under HTTP 200 are sent again, and only they", async () => {
  const { queue, requests } = await setUp(ok({ Failed: [{ Id: "1" }] }), ok());
  await queue.send([message(), message({ lane: 4 })]);
  expect(requests[1].Entries).toEqual([requests[0].Entries[1]]);
});

test("an entry that keeps failing is an outage", async () => {
  const { queue } = await setUp(ok({ Failed: [{ Id: "0" }] }));
  await expect(queue.send([message()])).rejects.toThrow(UnavailableError);
});

test.each([
  [60_001, "at(2030-01-01T00:01:01)"],
  [60_000, "at(2030-01-01T00:01:00)"],
  [-5000, "at(2030-01-01T00:00:10)"],
])("a schedule due in %d ms is neither early nor in the past", async (delay, ScheduleExpression) => {
  const { queue, requests } = await setUp(ok());
  await queue.schedule(message({ dueAt: NOW + delay }));
  expect(requests).toMatchObject([
    {
      operation: expect.stringMatching(/^\/schedules\/[\w.-]{1,64}$/),
      ScheduleExpression,
      GroupName: "group",
      ActionAfterCompletion: "DELETE",
      Target: { SqsParameters: { MessageGroupId: "whe_1.3" }, DeadLetterConfig: { Arn: "arn:dead" } },
    },
  ]);
});

test("a schedule that already exists is a success, and only the same message has its name", async () => {
  const { queue, requests } = await setUp(LOST, refusal("ConflictException"));
  for (const lane of [1, 1, 2]) await queue.schedule(message({ dueAt: NOW + 3_600_000, lane }));
  expect(requests.map(({ operation }) => operation === requests[0].operation)).toEqual([true, true, true, false]);
});

test("a schedule that is refused is an outage", async () => {
  const { queue } = await setUp(refusal("ServiceQuotaExceededException"));
  await expect(queue.schedule(message())).rejects.toThrow(UnavailableError);
});

test("a message that came early is scheduled again under another name, with another body", async () => {
  const { queue, requests } = await setUp(ok());
  for (const _ of [1, 2]) await queue.schedule(message({ dueAt: NOW + 40_000 }));
  const [first, second] = requests;
  expect(second.operation).not.toBe(first.operation);
  expect(second.Target.Input).not.toBe(first.Target.Input);
});

test("a wake is one call: a delayed message for as long as SQS allows, and a schedule beyond", async () => {
  const { queue, requests } = await setUp(ok());
  for (const delay of [-3000, 1, 900_000, 365 * 86_400_000]) await queue.wake("task_1", NOW + delay);
  expect(requests).toMatchObject([
    { DelaySeconds: 0 },
    { DelaySeconds: 1 },
    { DelaySeconds: 900 },
    { ScheduleExpression: "at(2031-01-01T00:00:00)", Target: { Arn: "arn:wakes", Input: requests[0].MessageBody } },
  ]);
});
