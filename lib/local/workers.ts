// What the stream, the queue and the scheduler do on AWS, in one process. None of it is durable: after a restart,
// `recover` finds what was under way.

import { SECOND_MS } from "../billing/common/time.ts";
import { errorReport } from "../engine/error-report.ts";
import type { Entry } from "../engine/ledger.ts";
import type { DeliveryContext, DeliveryMessage, Queue } from "../engine/ports.ts";
import { deliver } from "../pipeline/delivery/deliver.ts";
import type { PipelineContext } from "../pipeline/projector/features.ts";
import { project, projectIds } from "../pipeline/projector/project.ts";
import type { EmbeddedStore } from "./embedded-store.ts";
import type { Timers } from "./timers.ts";

const ENTRIES_PER_BATCH = 256;
const DELIVERIES_PER_BATCH = 200;
const RETRY_MS = SECOND_MS;

type Reference = DeliveryMessage["deliveries"][number];

export class Workers implements Queue {
  readonly #context: () => PipelineContext & DeliveryContext;
  readonly #store: EmbeddedStore;
  readonly #timers: Timers;
  readonly #feed: Entry[] = [];
  /** For each lane that is being worked on, what waits in it, by event id. */
  readonly #lanes = new Map<string, Map<string, Reference>>();
  readonly #running = new Set<Promise<void>>();
  readonly #cancels = new Set<() => void>();
  #isProjecting = false;
  #isStopped = false;

  constructor(context: () => PipelineContext & DeliveryContext, store: EmbeddedStore, timers: Timers) {
    this.#context = context;
    this.#store = store;
    this.#timers = timers;
    store.onEntry = ({ data }) => {
      this.#feed.push(data as Entry);
      if (this.#isProjecting) return;
      this.#isProjecting = true;
      this.run("projection", () => this.#drainFeed());
    };
  }

  /** Runs background work that `idle` waits for. */
  run(during: string, work: () => Promise<void>): void {
    if (this.#isStopped) return;
    const job = work()
      .catch((error) => this.#reportError(during, error))
      .finally(() => this.#running.delete(job));
    this.#running.add(job);
  }

  runAt(time: number, during: string, work: () => Promise<void>): void {
    if (this.#isStopped) return;
    const cancel = this.#timers.at(time, () => {
      this.#cancels.delete(cancel);
      this.run(during, work);
    });
    this.#cancels.add(cancel);
  }

  #reportError(during: string, error: unknown): void {
    if (!this.#isStopped) this.#context().report(errorReport(during, error));
  }

  async #retry(entryIds: string[]): Promise<void> {
    for (const id of entryIds) await this.wake(id, this.#timers.now() + RETRY_MS);
  }

  async #drainFeed(): Promise<void> {
    try {
      while (this.#feed.length) {
        await this.#store.underWay();
        if (this.#isStopped) return;
        const unfinished = await project(this.#context(), this.#feed.splice(0, ENTRIES_PER_BATCH));
        await this.#retry(unfinished);
      }
    } finally {
      this.#isProjecting = false;
    }
  }

  async #drainLane(name: string, message: DeliveryMessage, waiting: Map<string, Reference>): Promise<void> {
    try {
      while (waiting.size && !this.#isStopped) {
        const deliveries: Reference[] = [];
        for (const [eventId, reference] of waiting) {
          waiting.delete(eventId);
          if (deliveries.push(reference) === DELIVERIES_PER_BATCH) break;
        }
        // An event that a crash could still undo must not be seen.
        await this.#store.durable();
        await deliver(this.#context(), { ...message, dueAt: this.#timers.now(), deliveries });
      }
    } finally {
      this.#lanes.delete(name);
    }
  }

  async send(messages: readonly DeliveryMessage[]): Promise<void> {
    for (const message of messages) {
      const name = `${message.receiverId} ${message.lane}`;
      const waiting = this.#lanes.get(name) ?? new Map<string, Reference>();
      for (const reference of message.deliveries) waiting.set(reference.eventId, reference);
      if (this.#lanes.has(name)) continue;
      this.#lanes.set(name, waiting);
      this.run("delivery", () => this.#drainLane(name, message, waiting));
    }
  }

  async schedule(message: DeliveryMessage): Promise<void> {
    this.runAt(message.dueAt, "delivery", () => this.send([message]));
  }

  async wake(entryId: string, at: number): Promise<void> {
    const work = async (): Promise<void> => this.#retry(await projectIds(this.#context(), [entryId]));
    if (at <= this.#timers.now()) this.run("projection", work);
    else this.runAt(at, "projection", work);
  }

  /** Resolves once all that is left waits for a timer. */
  async idle(): Promise<void> {
    while (this.#running.size) await Promise.all(this.#running);
  }

  stop(): void {
    this.#isStopped = true;
    for (const cancel of this.#cancels) cancel();
  }
}
