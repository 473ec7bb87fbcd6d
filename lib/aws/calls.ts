// How AWS is called. The SDK's own retries are off, since they repeat a write whose outcome is unknown.
import type { Readable } from "node:stream";
import type { CancellationReason } from "@aws-sdk/client-dynamodb";
import type { Clock } from "../engine/ports.ts";
import { ConflictError, InvalidCallError, UnavailableError } from "../engine/store/errors.ts";

/** By events, since `toArray` takes a cold start 2 ms to load. */
export function collect(body: Readable): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    body.on("data", (chunk: Buffer) => chunks.push(chunk));
    body.on("end", () => resolve(Buffer.concat(chunks))).on("error", reject);
  });
}

export const TIMEOUTS = {
  connectionTimeout: 2000,
  requestTimeout: 3000,
  socketTimeout: 3000,
  throwOnRequestTimeout: true,
} as const;

/** For the SDK's clients. */
export const CLIENT_OPTIONS = {
  maxAttempts: 1,
  requestHandler: TIMEOUTS,
  // The SDK's own collector also takes web streams, and loads them to tell, which slows a cold start.
  streamCollector: collect,
} as const;

const MAX_STALLS = 10;
/** No try starts later than this, so that a caller's own retries still fit in a function's time. */
const PATIENCE_MS = 3500;
/** DynamoDB settles a stuck transaction only for a try that comes 5 s after the first. */
const IN_PROGRESS_PATIENCE_MS = 6000;
const MAX_PAUSE_MS = 500;

export interface AwsError extends Error {
  code?: string;
  $metadata?: { httpStatusCode?: number };
  CancellationReasons?: CancellationReason[];
}

/**
 * Only `unknown` may have had an effect. `refused` lasts until someone mends the account, as with a missing permission,
 * so the work waits. `invalid` lasts for ever.
 */
type Failure = "conflict" | "busy" | "unknown" | "refused" | "invalid";

const INVALID = /^(Validation|Serialization|InvalidParameter|InvalidMessageContents|ItemCollectionSizeLimitExceeded)/;
const BUSY = /Throttl|ThroughputExceeded|RequestLimitExceeded|TooManyRequests|TransactionConflictException/;
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$/;

const reasonsOf = ({ CancellationReasons = [] }: AwsError): string[] => [
  ...new Set(CancellationReasons.map(({ Code = "None" }) => Code).filter((code) => code !== "None")),
];

const isInProgress = ({ name }: AwsError): boolean => name === "TransactionInProgressException";

function classify(error: AwsError): Failure {
  const names = [error.name, ...reasonsOf(error)];
  if (names.some((name) => /^ConditionalCheckFailed|^TransactionConflict$/.test(name))) return "conflict";
  if (names.some((name) => BUSY.test(name)) || NEVER_CONNECTED.test(error.code ?? "")) return "busy";
  if (names.some((name) => INVALID.test(name))) return "invalid";
  const status = error.$metadata?.httpStatusCode ?? 500;
  return status >= 400 && status < 500 && !isInProgress(error) ? "refused" : "unknown";
}

export interface Call<Result> {
  /** Names the call in errors, such as "DynamoDB GetItem". */
  name: string;
  /** Whether it may be sent again when it is not known to have had no effect. */
  repeatable: boolean;
  send(): Promise<Result>;
}

const pause = (clock: Clock, tries: number): Promise<void> =>
  clock.sleep(Math.random() * Math.min(MAX_PAUSE_MS, 10 * 2 ** tries));

/** AWS's own messages can quote keys and values, so neither they nor the error are passed on. */
const summaryOf = (name: string, error: AwsError): string =>
  `${name} failed (${[error.code ?? error.name, ...reasonsOf(error)].join(", ")})`;

/** Throws `ConflictError` or `InvalidCallError` only when nothing was written, and otherwise `UnavailableError`. */
export async function call<Result>(clock: Clock, { name, repeatable, send }: Call<Result>): Promise<Result> {
  const startedAt = clock.now();
  let isInDoubt = false;
  for (let tries = 1; ; tries++) {
    try {
      return await send();
    } catch (thrown) {
      const error = thrown as AwsError;
      const failure = classify(error);
      if (failure === "conflict" && !isInDoubt) throw new ConflictError("A condition did not hold");
      if (failure === "invalid" && !isInDoubt) throw new InvalidCallError(summaryOf(name, error));
      isInDoubt ||= failure === "unknown";
      const mayRepeat = failure === "busy" || (failure === "unknown" && repeatable);
      const patienceMs = isInProgress(error) ? IN_PROGRESS_PATIENCE_MS : PATIENCE_MS;
      if (!mayRepeat || clock.now() - startedAt > patienceMs) throw new UnavailableError(summaryOf(name, error));
      await pause(clock, tries);
    }
  }
}

/** Works off a batch that AWS may finish only in part. `send` gives what is left. */
export async function untilDone<Part>(
  clock: Clock,
  name: string,
  parts: Part[],
  send: (parts: Part[]) => Promise<Part[]>,
): Promise<void> {
  let left = await send(parts);
  for (let stalls = 1; left.length; ) {
    if (stalls === MAX_STALLS) throw new UnavailableError(`${name} left ${left.length} of its batch undone`);
    await pause(clock, stalls);
    const before = left.length;
    left = await send(left);
    if (left.length === before) stalls++;
  }
}
