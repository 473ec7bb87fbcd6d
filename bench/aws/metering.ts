// Turns what the local cloud records into the quantities that AWS bills.
import type { AwsCall, Invocation, Recorder } from "../../test/cloud/harness/recorder.ts";
import { Capacity } from "./capacity.ts";
import { ASSUMED, MEGABYTES_FOR_A_CORE, type Meter } from "./prices.ts";
import type { Usage } from "./quantities.ts";

const SQS_CHUNK_BYTES = 64 * 1024;
const LOG_LINE_OVERHEAD_BYTES = 26;

interface Wait {
  operation: string;
  startedAt: number;
  endedAt: number;
}

function assumedMs(operation: string, isDelivery: boolean): number {
  if (/^(GetItem|BatchGetItem|Query)$/.test(operation)) return ASSUMED.read;
  if (operation === "TransactWriteItems") return ASSUMED.transaction;
  if (!operation.endsWith("Item")) return ASSUMED.otherCall;
  // The delivery function writes once after each attempt.
  return ASSUMED.write + (isDelivery ? ASSUMED.receiver : 0);
}

/** The longest chain of calls of which each began after the last had ended, plus the time to compute. */
function billedMs({ function: name, memorySize }: Invocation, waits: readonly Wait[]): number {
  const chains: { endedAt: number; ms: number }[] = [];
  for (const { operation, startedAt, endedAt } of waits) {
    const before = Math.max(0, ...chains.filter((chain) => chain.endedAt <= startedAt).map(({ ms }) => ms));
    chains.push({ endedAt, ms: before + assumedMs(operation, /delivery/i.test(name)) });
  }
  const computeMs = ((1 + waits.length) * ASSUMED.compute * MEGABYTES_FOR_A_CORE) / memorySize;
  return Math.ceil(Math.max(0, ...chains.map(({ ms }) => ms)) + computeMs);
}

export class Metering {
  readonly capacity = new Capacity();
  /** Of the latest `during`. */
  readonly writeUnitsByKind = new Map<string, number>();
  readonly #waits = new Map<string, Wait[]>();
  #usage: Usage = {};

  constructor(recorder: Recorder) {
    recorder.on("call", (call) => this.#call(call));
    recorder.on("invocation", (invocation) => this.#invocation(invocation));
    recorder.on("log", ({ text }) => this.#add("Log bytes", Buffer.byteLength(text) + LOG_LINE_OVERHEAD_BYTES));
  }

  async during(work: () => Promise<unknown>): Promise<Usage> {
    this.#usage = {};
    this.writeUnitsByKind.clear();
    await work();
    return { ...this.#usage };
  }

  #add(meter: Meter, quantity = 1): void {
    this.#usage[meter] = (this.#usage[meter] ?? 0) + quantity;
  }

  #invocation(invocation: Invocation): void {
    const ms = billedMs(invocation, this.#waits.get(invocation.id) ?? []);
    if (invocation.event.requestContext) this.#add("HTTP API requests");
    this.#add("Lambda invocations");
    this.#add("Lambda GB-seconds (arm64)", (ms / 1000) * (invocation.memorySize / 1024));
  }

  #call(call: AwsCall): void {
    const { invocationId: id, service, operation, request, response, durationMs } = call;
    const endedAt = performance.now();
    if (id)
      this.#waits.set(id, [...(this.#waits.get(id) ?? []), { operation, startedAt: endedAt - durationMs, endedAt }]);
    if (service === "dynamodb") {
      // Lambda reads the stream for nothing.
      for (const { read, write, indexWrite, kind } of id ? this.capacity.unitsOf(call) : []) {
        if (kind) this.writeUnitsByKind.set(kind, (this.writeUnitsByKind.get(kind) ?? 0) + write + indexWrite);
        this.#add("DynamoDB read units", read);
        this.#add("DynamoDB write units", write);
        this.#add("DynamoDB write units, index", indexWrite);
      }
    } else if (service === "sqs") {
      // Polls that find nothing belong to the idle month.
      if (operation === "ReceiveMessage" && !response.Messages?.length) return;
      const requests = Math.ceil(Buffer.byteLength(JSON.stringify(request)) / SQS_CHUNK_BYTES);
      this.#add(request.QueueUrl.endsWith(".fifo") ? "SQS FIFO requests" : "SQS standard requests", requests);
    } else if (service === "secretsmanager") {
      // The sweeper's read of each minute belongs to the idle month.
      if (!/sweeper/i.test(call.role)) this.#add("Secrets Manager calls");
    } else if (service === "scheduler") this.#add("Scheduler invocations");
    // An app's own call to Lambda is billed as the invocation that it makes.
    else if (service !== "lambda") throw new Error(`There is no price for ${service}`);
  }
}
