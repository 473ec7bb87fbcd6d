import type { DynamoDBStreamEvent, SQSEvent } from "aws-lambda";
import { type BatchResult, projectStream, projectWakes } from "../lib/aws/batch-events.ts";
import { withStripe } from "../lib/aws/pipeline-context.ts";
import { reporting } from "../lib/aws/runtime.ts";
import { workerContext } from "../lib/aws/worker-context.ts";

type Batch = DynamoDBStreamEvent | SQSEvent;

const context = withStripe(workerContext);

const isFromQueue = (batch: Batch): batch is SQSEvent => batch.Records[0]?.eventSource === "aws:sqs";

export const handler = reporting(
  "projection",
  (batch: Batch): Promise<BatchResult> =>
    isFromQueue(batch) ? projectWakes(context, batch.Records) : projectStream(context, batch.Records),
);
