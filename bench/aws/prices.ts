// AWS's list prices, and what the bill assumes of things that only AWS could measure.

export const PRICES_AS_OF = "us-east-1, January 2027";

const MILLION = 1e6;

/** Dollars for one of each, with no free tier. */
export const PRICES = {
  "HTTP API requests": 1 / MILLION,
  "Lambda invocations": 0.2 / MILLION,
  "Lambda GB-seconds (arm64)": 0.0000133334,
  "DynamoDB write units": 0.625 / MILLION,
  "DynamoDB write units, index": 0.625 / MILLION,
  "DynamoDB read units": 0.125 / MILLION,
  "SQS FIFO requests": 0.5 / MILLION,
  "SQS standard requests": 0.4 / MILLION,
  "Scheduler invocations": 1 / MILLION,
  "Secrets Manager calls": 5 / MILLION,
  "Log bytes": 0.5 / 2 ** 30,
  "Secret-months": 0.4,
  "Alarm metric-months": 0.1,
  "Custom metric-months": 0.3,
  "Dashboard-months": 3,
} as const;

export type Meter = keyof typeof PRICES;

export const STORAGE_GB_MONTH = 0.25;
export const BACKUP_GB_MONTH = 0.2;

/** What CloudWatch gives each account for nothing. */
export const ALWAYS_FREE: Partial<Record<Meter, number>> = {
  "Alarm metric-months": 10,
  "Custom metric-months": 10,
  "Dashboard-months": 3,
};

/** Milliseconds. */
export const ASSUMED = {
  read: 5,
  write: 8,
  transaction: 20,
  /** SQS, Scheduler and Secrets Manager. */
  otherCall: 20,
  receiver: 100,
  /** Of a whole core, for each invocation and again for each call that it makes. */
  compute: 1,
} as const;

/** Lambda gives a function a share of a core in proportion to its memory. */
export const MEGABYTES_FOR_A_CORE = 1769;

/** Lambda waits on each queue with five long polls of 20 s. */
export const IDLE_POLLS_A_MINUTE = 15;
