// Everything that the deployed system did, for tests to check and for a benchmark to price.
import { EventEmitter } from "node:events";

// biome-ignore lint/suspicious/noExplicitAny: AWS's JSON, as it is on the wire
export type Json = any;

export interface Permission {
  action: string;
  resource: string;
  context?: Record<string, string | string[]>;
}

export interface AwsCall {
  /** The logical id of the role that made it. */
  role: string;
  /** Absent when AWS made the call in that role, to poll for a function or to fire a schedule. */
  invocationId?: string;
  service: string;
  operation: string;
  request: Json;
  status: number;
  response: Json;
  needs: Permission[];
  denied: Permission[];
  durationMs: number;
}

export interface Invocation {
  id: string;
  /** The function's logical id. */
  function: string;
  memorySize: number;
  event: Json;
  result?: Json;
  error?: string;
  /** The time that loading the bundle took, if this invocation had to. */
  initMs?: number;
  durationMs: number;
}

export interface LogLine {
  function: string;
  invocationId?: string;
  text: string;
}

/** Failures of the glue itself are `fault`s. */
export class Recorder extends EventEmitter<{
  call: [AwsCall];
  invocation: [Invocation];
  log: [LogLine];
  fault: [unknown];
}> {
  readonly calls: AwsCall[] = [];
  readonly invocations: Invocation[] = [];
  readonly logs: LogLine[] = [];
  readonly faults: unknown[] = [];

  /** Without `keep` it only emits, so that a long run does not grow. */
  constructor({ keep }: { keep: boolean }) {
    super();
    if (!keep) return;
    this.on("call", (call) => this.calls.push(call));
    this.on("invocation", (invocation) => this.invocations.push(invocation));
    this.on("log", (line) => this.logs.push(line));
    this.on("fault", (fault) => this.faults.push(fault));
  }
}
