// The context of the functions that use the queues. The others do not load those clients.
import { SchedulerClient } from "@aws-sdk/client-scheduler";
import { SQSClient } from "@aws-sdk/client-sqs";
import type { Context } from "../engine/ports.ts";
import { systemClock } from "../engine/system-clock.ts";
import { CLIENT_OPTIONS } from "./calls.ts";
import { createContext } from "./context.ts";
import { variable } from "./environment.ts";
import { SqsQueue } from "./sqs-queue.ts";

export const workerContext: Context = createContext(
  ({ timeScale }) =>
    new SqsQueue({
      sqs: new SQSClient({ ...CLIENT_OPTIONS, useQueueUrlAsEndpoint: false }),
      scheduler: new SchedulerClient(CLIENT_OPTIONS),
      clock: systemClock,
      timeScale,
      deliveryQueueUrl: variable("BILLHOOK_DELIVERY_QUEUE_URL"),
      deliveryQueueArn: variable("BILLHOOK_DELIVERY_QUEUE_ARN"),
      wakeQueueUrl: variable("BILLHOOK_WAKE_QUEUE_URL"),
      wakeQueueArn: variable("BILLHOOK_WAKE_QUEUE_ARN"),
      deadLetterQueueArn: variable("BILLHOOK_DEAD_LETTER_QUEUE_ARN"),
      scheduleGroup: variable("BILLHOOK_SCHEDULE_GROUP"),
      schedulerRoleArn: variable("BILLHOOK_SCHEDULER_ROLE_ARN"),
    }),
);
