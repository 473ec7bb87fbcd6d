// What the pieces that AWS itself provides have in common.
import type { Endpoint } from "./endpoint.ts";
import type { Iam } from "./iam.ts";
import type { LocalFunction } from "./lambda.ts";
import type { Recorder } from "./recorder.ts";
import type { Template } from "./template.ts";
import type { Wire } from "./wire.ts";

export interface Glue {
  template: Template;
  recorder: Recorder;
  endpoint: Endpoint;
  wire: Wire;
  iam: Iam;
  background: Background;
  /** By name or ARN. */
  functionOf(physical: string): LocalFunction;
}

/** Work that nobody awaits. */
export class Background {
  readonly #recorder: Recorder;
  readonly #running = new Set<Promise<unknown>>();
  readonly #timers = new Set<NodeJS.Timeout>();
  #isStopped = false;

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
  }

  run(work: () => Promise<unknown>): void {
    if (this.#isStopped) return;
    const job = work()
      .catch((error) => this.#isStopped || this.#recorder.emit("fault", error))
      .finally(() => this.#running.delete(job));
    this.#running.add(job);
  }

  runAfter(ms: number, work: () => Promise<unknown>): void {
    // No run lasts that long, and Node would fire it at once.
    if (this.#isStopped || ms > 2 ** 31 - 10) return;
    // A timer can fire a millisecond before the wall clock says that it is due.
    const timer = setTimeout(() => this.#timers.delete(timer) && this.run(work), Math.max(0, ms) + 2);
    this.#timers.add(timer);
  }

  /** Gives a function that runs `work`: never twice at once, and once more if it is called meanwhile. */
  coalescing(work: () => Promise<void>): () => Promise<void> {
    let [isRunning, isWanted] = [false, false];
    return async () => {
      isWanted = true;
      if (isRunning) return;
      this.run(async () => {
        try {
          for (isRunning = true; isWanted; await work()) isWanted = false;
        } finally {
          isRunning = false;
        }
      });
    };
  }

  /** Resolves once all that is left waits for a timer. */
  async idle(): Promise<void> {
    while (this.#running.size) await Promise.all(this.#running);
  }

  stop(): void {
    this.#isStopped = true;
    for (const timer of this.#timers) clearTimeout(timer);
  }
}
