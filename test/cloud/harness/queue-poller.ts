// Lambda's event source mapping for an SQS queue. moto keeps the groups, the visibility and the redrive.
import { REGION } from "./engines.ts";
import type { Glue } from "./glue.ts";
import type { Json } from "./recorder.ts";
import { rpc } from "./wire.ts";

export function pollQueue(glue: Glue, mapping: Json): void {
  const { endpoint, template, recorder, background } = glue;
  const target = glue.functionOf(mapping.FunctionName);
  const queue = template.idOf(mapping.EventSourceArn);
  const QueueUrl = template.attributesOf(queue).Ref;
  const ask = (operation: string, input: Json) =>
    endpoint.ask(target.role, rpc("sqs", operation, { QueueUrl, ...input }));
  let inFlight = 0;

  const recordOf = ({ MessageId, ReceiptHandle, Body, Attributes, MD5OfBody }: Json) => ({
    messageId: MessageId,
    receiptHandle: ReceiptHandle,
    body: Body,
    attributes: Attributes,
    messageAttributes: {},
    md5OfBody: MD5OfBody,
    eventSource: "aws:sqs",
    eventSourceARN: mapping.EventSourceArn,
    awsRegion: REGION,
  });

  async function hand(messages: Json[]): Promise<void> {
    const { result, error } = await target.invoke({ Records: messages.map(recordOf) });
    const reported = mapping.FunctionResponseTypes?.includes("ReportBatchItemFailures") && result?.batchItemFailures;
    const failed = (reported || []).map(({ itemIdentifier }: Json) => itemIdentifier);
    const done = error ? [] : messages.filter(({ MessageId }) => !failed.includes(MessageId));
    const Entries = done.map(({ ReceiptHandle }, n) => ({ Id: `${n}`, ReceiptHandle }));
    if (done.length) await ask("DeleteMessageBatch", { Entries });
    if (done.length < messages.length) background.runAfter(template.propertiesOf(queue).VisibilityTimeout * 1000, poll);
    inFlight--;
    await poll();
  }

  const poll = background.coalescing(async () => {
    while (inFlight < (mapping.ScalingConfig?.MaximumConcurrency ?? 1000)) {
      const batch = { MaxNumberOfMessages: mapping.BatchSize, AttributeNames: ["All"], WaitTimeSeconds: 0 };
      const { Messages = [] } = await ask("ReceiveMessage", batch);
      if (!Messages.length) return;
      inFlight++;
      background.run(() => hand(Messages));
    }
  });

  // moto's long poll is a busy loop, so the queue is polled only when it may have something new.
  recorder.on("call", ({ operation, request }) => {
    if (!operation.startsWith("SendMessage") || request.QueueUrl !== QueueUrl) return;
    if (request.DelaySeconds) background.runAfter(request.DelaySeconds * 1000, poll);
    else poll();
  });
}
