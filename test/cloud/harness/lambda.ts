// Runs a function of the template: its asset, handler, variables and timeout, on Node 24.
import { type ChildProcess, fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { INVOCATION_HEADER } from "./endpoint.ts";
import { CLEAN_ENVIRONMENT, owning, REGION } from "./engines.ts";
import type { Invocation, Json, Recorder } from "./recorder.ts";
import { fail, type Template } from "./template.ts";

const MAX_PAYLOAD_BYTES = 6 * 1024 * 1024;

type Outcome = Pick<Invocation, "result" | "error" | "initMs" | "durationMs">;

export interface LambdaOptions {
  template: Template;
  recorder: Recorder;
  node24: string;
  /** Added to the template's variables. */
  variables: Record<string, string | undefined>;
}

export class LocalFunction {
  readonly id: string;
  readonly role: string;
  readonly stop: () => Promise<void>;
  readonly #properties: Json;
  readonly #recorder: Recorder;
  readonly #child: ChildProcess;
  readonly #running = new Map<string, (outcome: Outcome) => void>();

  constructor(id: string, { template, recorder, node24, variables }: LambdaOptions) {
    this.id = id;
    this.#recorder = recorder;
    this.#properties = template.propertiesOf(id);
    const { Runtime, Role, Handler, Code, Environment } = this.#properties;
    if (Runtime !== "nodejs24.x") fail(`${id} runs on ${Runtime}, and the local cloud has only nodejs24.x`);
    this.role = template.idOf(Role);
    const cwd = template.assetOf(Code);
    const credentials = { AWS_ACCESS_KEY_ID: this.role, AWS_SECRET_ACCESS_KEY: "local", AWS_SESSION_TOKEN: "local" };
    const reserved = { ...credentials, AWS_REGION: REGION, LAMBDA_TASK_ROOT: cwd, _HANDLER: Handler };
    this.#child = fork(fileURLToPath(new URL("runtime.cjs", import.meta.url)), [INVOCATION_HEADER], {
      cwd,
      execPath: node24,
      execArgv: [],
      env: { ...CLEAN_ENVIRONMENT, HOME: cwd, ...Environment?.Variables, ...variables, ...reserved },
    });
    this.stop = owning(this.#child);
    this.#child.on("message", ({ id: invocationId, log, ...outcome }: Json) => {
      if (log === undefined) this.#running.get(invocationId)?.(outcome);
      else recorder.emit("log", { function: id, invocationId, text: log });
    });
    this.#child.on("exit", () => {
      for (const end of this.#running.values()) end({ error: "The runtime exited", durationMs: 0 });
    });
  }

  async invoke(event: Json): Promise<Invocation> {
    const id = randomUUID();
    const timeoutMs = this.#properties.Timeout * 1000;
    let timer: NodeJS.Timeout | undefined;
    const outcome = await new Promise<Outcome>((end) => {
      const refuse = (error: string) => end({ error, durationMs: 0 });
      if (Buffer.byteLength(JSON.stringify(event)) > MAX_PAYLOAD_BYTES) return refuse("RequestEntityTooLarge");
      this.#running.set(id, end);
      timer = setTimeout(() => end({ error: "Task timed out", durationMs: timeoutMs }), timeoutMs);
      this.#child.send({ id, event, deadline: Date.now() + timeoutMs }, (error) => error && refuse(error.message));
    });
    clearTimeout(timer);
    this.#running.delete(id);
    const invocation = { id, function: this.id, memorySize: this.#properties.MemorySize, event, ...outcome };
    this.#recorder.emit("invocation", invocation);
    return invocation;
  }
}
