// Lambda's event source mapping for a DynamoDB stream: its filters, batch size, retries and failure destination.
import { REGION } from "./engines.ts";
import type { Glue } from "./glue.ts";
import { DYNAMODB, LOCAL_DYNAMODB } from "./provision.ts";
import type { Json } from "./recorder.ts";
import { fail } from "./template.ts";
import { rpc } from "./wire.ts";

const WRITES = /^(PutItem|UpdateItem|DeleteItem|TransactWriteItems)$/;

export interface StreamPoller {
  /** Looks for records that no function wrote. */
  poll(): Promise<void>;
  /** Lets records gather while `work` runs, so that they arrive in full batches. */
  holding(work: () => Promise<void>): Promise<void>;
}

/** Only lists of exact values, which is all that the template uses. */
export function matches(pattern: Json, value: Json): boolean {
  if (!Array.isArray(pattern)) return Object.keys(pattern).every((key) => matches(pattern[key], value?.[key]));
  if (pattern.some((each) => typeof each === "object")) fail(`Unknown filter rule ${JSON.stringify(pattern)}`);
  return pattern.includes(value);
}

export function pollStream(glue: Glue, mapping: Json): StreamPoller {
  const { endpoint, template, recorder, background } = glue;
  const target = glue.functionOf(mapping.FunctionName);
  const StreamArn = mapping.EventSourceArn.replace(DYNAMODB, LOCAL_DYNAMODB);
  const patterns = mapping.FilterCriteria?.Filters.map(({ Pattern }: Json) => JSON.parse(Pattern)) ?? [{}];
  const ask = (operation: string, input: Json) => endpoint.ask(target.role, rpc("streams", operation, input));
  /** For each shard, where to read next. A closed shard that has been read has nothing. */
  const iterators = new Map<string, string | undefined>();
  let isHeld = false;

  async function giveUp(records: Json[]): Promise<void> {
    const destination = mapping.DestinationConfig?.OnFailure.Destination;
    if (!destination) return;
    const [startSequenceNumber, endSequenceNumber] = [0, -1].map((n) => records.at(n).dynamodb.SequenceNumber);
    const MessageBody = JSON.stringify({ DDBStreamBatchInfo: { startSequenceNumber, endSequenceNumber } });
    const QueueUrl = template.attributesOf(template.idOf(destination)).Ref;
    await endpoint.ask(target.role, rpc("sqs", "SendMessage", { QueueUrl, MessageBody }));
  }

  async function hand(Records: Json[], retries = 0): Promise<void> {
    const { result, error } = await target.invoke({ Records });
    const reported = mapping.FunctionResponseTypes?.includes("ReportBatchItemFailures") && result?.batchItemFailures;
    const failed = (reported || []).map(({ itemIdentifier }: Json) =>
      Records.findIndex(({ dynamodb }) => dynamodb.SequenceNumber === itemIdentifier),
    );
    if (!error && !failed.length) return;
    if (error && mapping.BisectBatchOnFunctionError && Records.length > 1) {
      await hand(Records.slice(0, Records.length / 2), retries);
      return hand(Records.slice(Records.length / 2), retries);
    }
    const left = Records.slice(error ? 0 : Math.max(0, Math.min(...failed)));
    return retries === mapping.MaximumRetryAttempts ? giveUp(left) : hand(left, retries + 1);
  }

  async function openShards(): Promise<void> {
    const { StreamDescription } = await ask("DescribeStream", { StreamArn });
    for (const { ShardId } of StreamDescription.Shards) {
      if (iterators.has(ShardId)) continue;
      const start = { StreamArn, ShardId, ShardIteratorType: mapping.StartingPosition };
      iterators.set(ShardId, (await ask("GetShardIterator", start)).ShardIterator);
    }
  }

  const poll = background.coalescing(async () => {
    const open = () => [...iterators].find(([, iterator]) => iterator);
    if (!open()) await openShards();
    const [shard, ShardIterator] = open() ?? [];
    if (isHeld || !shard) return;
    const { Records, NextShardIterator } = await ask("GetRecords", { ShardIterator, Limit: 1000 });
    iterators.set(shard, NextShardIterator);
    const wanted = Records.filter((record: Json) => patterns.some((pattern: Json) => matches(pattern, record))).map(
      (record: Json) => ({ ...record, awsRegion: REGION, eventSourceARN: mapping.EventSourceArn }),
    );
    while (wanted.length) await hand(wanted.splice(0, mapping.BatchSize));
    // A page also ends at 1 MB, so only an empty one shows that there is no more.
    if (Records.length || !NextShardIterator) await poll();
  });

  // An iterator that is not used expires.
  const keepAlive = (): void => background.runAfter(60_000, () => poll().then(keepAlive));
  keepAlive();
  // Polling after each write, rather than four times a second, spares an idle machine and a waiting test.
  recorder.on("call", ({ operation }) => WRITES.test(operation) && poll());
  return {
    poll,
    async holding(work) {
      isHeld = true;
      await work().finally(() => {
        isHeld = false;
        return poll();
      });
    },
  };
}
