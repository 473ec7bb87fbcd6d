// The queue port: a FIFO queue for deliveries, a standard queue for wakes, and EventBridge Scheduler for what is later.
import { randomUUID } from "node:crypto";
import { CreateScheduleCommand, type SchedulerClient, type Target } from "@aws-sdk/client-scheduler";
import {
  SendMessageBatchCommand,
  type SendMessageBatchRequestEntry,
  SendMessageCommand,
  type SQSClient,
} from "@aws-sdk/client-sqs";
import { chunks } from "../billing/common/collections.ts";
import { digest } from "../billing/common/digest.ts";
import { isoFromMs, MINUTE_MS, SECOND_MS } from "../billing/common/time.ts";
import { concurrently } from "../engine/concurrently.ts";
import type { Clock, DeliveryMessage, Queue } from "../engine/ports.ts";
import { FORMAT_VERSION } from "../engine/store/format.ts";
import { type AwsError, call, untilDone } from "./calls.ts";

const MESSAGES_PER_BATCH = 10;
const BATCHES_AT_ONCE = 8;
const MAX_DELAY_SECONDS = 900;
/** AWS does not say what becomes of a schedule for a time that has passed, so none is set sooner than this. */
const LEAD_MS = 10 * SECOND_MS;
/** No schedule fires this much too early. */
const MAX_EARLINESS_MS = 15 * MINUTE_MS;
/** By the end of this the sweeper has taken over. */
const FIRING_RETRIES = { MaximumEventAgeInSeconds: 900, MaximumRetryAttempts: 20 };

export interface WakeMessage {
  format: typeof FORMAT_VERSION;
  entryId: string;
}

export interface SqsQueueOptions {
  sqs: SQSClient;
  scheduler: SchedulerClient;
  clock: Clock;
  timeScale: number;
  deliveryQueueUrl: string;
  deliveryQueueArn: string;
  wakeQueueUrl: string;
  wakeQueueArn: string;
  deadLetterQueueArn: string;
  scheduleGroup: string;
  schedulerRoleArn: string;
}

const groupOf = ({ receiverId, lane }: DeliveryMessage): string => `${receiverId}.${lane}`;

export class SqsQueue implements Queue {
  readonly #options: SqsQueueOptions;

  constructor(options: SqsQueueOptions) {
    this.#options = options;
  }

  /** Gives the entries that failed, which SQS reports under HTTP 200. */
  async #sendBatch(Entries: SendMessageBatchRequestEntry[]): Promise<SendMessageBatchRequestEntry[]> {
    const { sqs, clock, deliveryQueueUrl } = this.#options;
    const command = new SendMessageBatchCommand({ QueueUrl: deliveryQueueUrl, Entries });
    const { Failed = [] } = await call(clock, {
      name: "SQS SendMessageBatch",
      repeatable: true,
      send: () => sqs.send(command),
    });
    return Entries.filter(({ Id }) => Failed.some((failed) => failed.Id === Id));
  }

  async send(messages: readonly DeliveryMessage[]): Promise<void> {
    // Each has an id of its own, or SQS would drop a message that equals one of the last five minutes.
    const entries = messages.map((message, n) => ({
      Id: String(n),
      MessageBody: JSON.stringify(message),
      MessageGroupId: groupOf(message),
      MessageDeduplicationId: randomUUID(),
    }));
    await concurrently(chunks<SendMessageBatchRequestEntry>(entries, MESSAGES_PER_BATCH), BATCHES_AT_ONCE, (batch) =>
      untilDone(this.#options.clock, "SQS SendMessageBatch", batch, (left) => this.#sendBatch(left)),
    );
  }

  /** The same input for the same time makes one schedule, however often it is asked for. */
  async #createSchedule(time: number, target: Omit<Target, "RoleArn">): Promise<void> {
    const { scheduler, clock, timeScale, ...resources } = this.#options;
    const at = Math.ceil(Math.max(time, clock.now() + LEAD_MS / timeScale) / SECOND_MS) * SECOND_MS;
    const command = new CreateScheduleCommand({
      Name: digest(`${at} ${target.Input}`, 40),
      GroupName: resources.scheduleGroup,
      ScheduleExpression: `at(${isoFromMs(at).slice(0, 19)})`,
      ScheduleExpressionTimezone: "UTC",
      FlexibleTimeWindow: { Mode: "OFF" },
      ActionAfterCompletion: "DELETE",
      Target: {
        ...target,
        RoleArn: resources.schedulerRoleArn,
        DeadLetterConfig: { Arn: resources.deadLetterQueueArn },
        RetryPolicy: FIRING_RETRIES,
      },
    });
    const unlessItExists = (error: AwsError): void => {
      if (error.name !== "ConflictException") throw error;
    };
    await call(clock, {
      name: "Scheduler CreateSchedule",
      repeatable: true,
      send: () => scheduler.send(command).catch(unlessItExists),
    });
  }

  schedule(message: DeliveryMessage): Promise<void> {
    const { clock, deliveryQueueArn } = this.#options;
    // It may follow a schedule that fired early. With that one's name the scheduler would refuse it as existing, and
    // with that one's body the queue would drop it as a duplicate.
    const mayFollowEarlyFiring = message.dueAt - clock.now() < MAX_EARLINESS_MS;
    return this.#createSchedule(message.dueAt, {
      Arn: deliveryQueueArn,
      Input: JSON.stringify(mayFollowEarlyFiring ? { ...message, nonce: randomUUID() } : message),
      SqsParameters: { MessageGroupId: groupOf(message) },
    });
  }

  async wake(entryId: string, at: number): Promise<void> {
    const { sqs, clock, wakeQueueUrl, wakeQueueArn } = this.#options;
    const MessageBody = JSON.stringify({ format: FORMAT_VERSION, entryId } satisfies WakeMessage);
    const DelaySeconds = Math.max(0, Math.ceil((at - clock.now()) / SECOND_MS));
    if (DelaySeconds > MAX_DELAY_SECONDS) return this.#createSchedule(at, { Arn: wakeQueueArn, Input: MessageBody });
    const command = new SendMessageCommand({ QueueUrl: wakeQueueUrl, MessageBody, DelaySeconds });
    await call(clock, { name: "SQS SendMessage", repeatable: true, send: () => sqs.send(command) });
  }
}
