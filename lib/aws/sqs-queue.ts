// The queue port: a FIFO queue for deliveries, EventBridge Scheduler for their retries, and a standard queue for wakes.
import { randomUUID } from "node:crypto";
import { CreateScheduleCommand, type SchedulerClient } from "@aws-sdk/client-scheduler";
import {
  SendMessageBatchCommand,
  type SendMessageBatchRequestEntry,
  SendMessageCommand,
  type SQSClient,
} from "@aws-sdk/client-sqs";
import { chunks } from "../billing/common/collections.ts";
import { digest } from "../billing/common/digest.ts";
import { isoFromMs, SECOND_MS } from "../billing/common/time.ts";
import { concurrently } from "../engine/concurrently.ts";
import type { Clock, DeliveryMessage, Queue } from "../engine/ports.ts";
import { FORMAT_VERSION } from "../engine/store/format.ts";
import { type AwsError, call, untilDone } from "./calls.ts";

const MESSAGES_PER_BATCH = 10;
const BATCHES_AT_ONCE = 8;
const MAX_DELAY_SECONDS = 900;
/** AWS does not say what becomes of a schedule for a time that has passed, so none is set sooner than this. */
const LEAD_MS = 10 * SECOND_MS;
/** By the end of this the sweeper has taken the delivery over. */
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

  async schedule(message: DeliveryMessage): Promise<void> {
    const { scheduler, clock, timeScale, ...resources } = this.#options;
    const at = Math.ceil(Math.max(message.dueAt, clock.now() + LEAD_MS / timeScale) / SECOND_MS) * SECOND_MS;
    const Input = JSON.stringify(message);
    const command = new CreateScheduleCommand({
      Name: digest(`${at} ${Input}`, 40),
      GroupName: resources.scheduleGroup,
      ScheduleExpression: `at(${isoFromMs(at).slice(0, 19)})`,
      ScheduleExpressionTimezone: "UTC",
      FlexibleTimeWindow: { Mode: "OFF" },
      ActionAfterCompletion: "DELETE",
      Target: {
        Arn: resources.deliveryQueueArn,
        RoleArn: resources.schedulerRoleArn,
        Input,
        SqsParameters: { MessageGroupId: groupOf(message) },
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

  async wake(entryId: string, at: number): Promise<void> {
    const { sqs, clock, wakeQueueUrl } = this.#options;
    const command = new SendMessageCommand({
      QueueUrl: wakeQueueUrl,
      MessageBody: JSON.stringify({ format: FORMAT_VERSION, entryId } satisfies WakeMessage),
      DelaySeconds: Math.min(MAX_DELAY_SECONDS, Math.max(0, Math.ceil((at - clock.now()) / SECOND_MS))),
    });
    await call(clock, { name: "SQS SendMessage", repeatable: true, send: () => sqs.send(command) });
  }
}
