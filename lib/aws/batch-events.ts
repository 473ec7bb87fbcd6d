// Batches from the table's stream and from the queues, and the answers that say which records must come again.

import type { DynamoDBRecord, SQSBatchResponse, SQSRecord } from "aws-lambda";
import type { Entry } from "../engine/ledger.ts";
import type { PipelineContext } from "../pipeline/projector/features.ts";
import { project, projectIds } from "../pipeline/projector/project.ts";
import { messageOf } from "./format.ts";
import { type Attributes, itemOf } from "./items.ts";
import type { WakeMessage } from "./sqs-queue.ts";

/** A stream's answer has the same shape. */
export type BatchResult = SQSBatchResponse;

const entryOf = ({ dynamodb }: DynamoDBRecord): Entry => itemOf(dynamodb?.NewImage as Attributes).data as Entry;

const failures = (identifiers: string[]): BatchResult => ({
  batchItemFailures: identifiers.map((itemIdentifier) => ({ itemIdentifier })),
});

/** Lambda resumes the stream from the first record that is named. */
export async function projectStream(context: PipelineContext, records: DynamoDBRecord[]): Promise<BatchResult> {
  const entries = records.map(entryOf);
  const unfinished = new Set(await project(context, entries));
  const first = records[entries.findIndex(({ id }) => unfinished.has(id))];
  return failures(first ? [first.dynamodb?.SequenceNumber as string] : []);
}

export async function projectWakes(context: PipelineContext, records: SQSRecord[]): Promise<BatchResult> {
  const ids = records.map(({ body }) => messageOf<WakeMessage>(body).entryId);
  const unfinished = new Set(await projectIds(context, [...new Set(ids)]));
  return failures(records.filter((_, n) => unfinished.has(ids[n] as string)).map(({ messageId }) => messageId));
}
