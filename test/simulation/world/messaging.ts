// What AWS does between the functions: the stream, the FIFO queue, the scheduler and the wake queue.

import type { Entry } from "../../../lib/engine/ledger.ts";
import type { DeliveryMessage, Queue } from "../../../lib/engine/ports.ts";
import { UnavailableError } from "../../../lib/engine/store/errors.ts";
import type { Invocation, Worker, World } from "./worker.ts";

const SECOND = 1000;
/** Longer than a function can run. */
const VISIBILITY_MS = 90 * SECOND;

/** The most by which SQS delays a message. A later wake goes through the scheduler. */
const LONGEST_DELAY_MS = 900 * SECOND;
/** A timer that is further off than this fires only if a run goes on for that long anyway. */
export const FAR_MS = 12 * 3600 * SECOND;

export interface Consumers {
  project(entries: Entry[]): Invocation;
  projectIds(ids: string[]): Invocation;
  deliver(message: DeliveryMessage): Invocation;
}

export class Messaging {
  readonly #world: World;
  readonly #consumers: Consumers;
  readonly #shards: Entry[][];
  readonly #batchSize: number;
  readonly #lanes = new Map<string, DeliveryMessage[]>();

  constructor(world: World, consumers: Consumers) {
    this.#world = world;
    this.#consumers = consumers;
    this.#shards = world.dice.times(1, 6, () => []);
    this.#batchSize = world.dice.pick([1, 5, 100]);
  }

  /** Brings something after `ms`: once, or twice, late or never. */
  #carry(cargo: "record" | "message" | "schedule" | "wake", ms: number, arrive: () => void) {
    const { loop, dice, faults } = this.#world;
    const later = () => ms + dice.between(1, dice.pick([50, 5 * SECOND, 400 * SECOND]));
    if (faults.strikes(`lost ${cargo}`)) return;
    const isFar = cargo === "wake" && ms > FAR_MS;
    if (faults.strikes(`repeated ${cargo}`)) loop.after(later(), arrive, isFar);
    loop.after(faults.strikes(`reordered ${cargo}`) ? later() : ms, arrive, isFar);
  }

  /** How long the scheduler takes, which is precise to a minute. */
  #bySchedule(at: number) {
    const { loop, dice, faults } = this.#world;
    const off = dice.between(0, 59 * SECOND);
    return at - loop.now + (faults.strikes("early schedule") ? -off : off);
  }

  publish(entry: Entry) {
    const { dice, faults } = this.#world;
    const append = () => {
      const shard = dice.pick(this.#shards);
      if (shard.push(entry) === 1) this.#poll(shard);
    };
    this.#carry("record", 0, append);
    if (faults.strikes("two workers")) append();
  }

  /** A batch comes again from its first unfinished record, and whole after a crash. */
  async #poll(shard: Entry[]) {
    const { loop, dice } = this.#world;
    while (shard.length) {
      await loop.sleep(dice.between(1, dice.pick([10, 250])));
      const batch = shard.slice(0, this.#batchSize);
      const { result: unfinished } = await this.#consumers.project(batch).ending;
      const done = unfinished ? batch.findIndex(({ id }) => unfinished.includes(id)) : 0;
      if (done >= 0) await loop.sleep(dice.between(100, 10 * SECOND));
      shard.splice(0, done < 0 ? batch.length : done);
    }
  }

  #enqueue(message: DeliveryMessage) {
    const name = `${message.receiverId} ${message.lane}`;
    const lane = this.#lanes.get(name) ?? [];
    this.#lanes.set(name, lane);
    if (lane.push(message) === 1) this.#drain(lane);
  }

  /** A message that is not finished stays invisible for a while, and holds up its lane. */
  async #drain(lane: DeliveryMessage[]) {
    const { loop, dice, faults } = this.#world;
    while (lane.length) {
      await loop.sleep(dice.between(1, 30));
      const visibleAt = loop.now + VISIBILITY_MS;
      const workers = [this.#consumers.deliver(lane[0])];
      if (faults.strikes("two workers")) {
        await loop.sleep(dice.between(0, 60));
        workers.push(this.#consumers.deliver(lane[0]));
        for (const worker of workers) worker.hasRival = true;
      }
      await Promise.all(workers.map(({ ending }) => ending));
      if (workers.some(({ finished }) => finished)) lane.shift();
      else await loop.sleep(visibleAt - loop.now);
    }
  }

  async #wake(entryId: string) {
    while ((await this.#consumers.projectIds([entryId]).ending).result?.length !== 0) {
      await this.#world.loop.sleep(VISIBILITY_MS);
    }
  }

  /** The queue as a worker sees it. */
  queueThrough(worker: Worker): Queue {
    const { loop, dice, faults } = this.#world;
    const send = (messages: readonly DeliveryMessage[]) => {
      const isPartial = faults.strikes("partly failed batch");
      for (const message of messages) {
        if (!isPartial || dice.chance(0.5)) this.#carry("message", 0, () => this.#enqueue(message));
      }
      if (isPartial) throw new UnavailableError("Part of the batch was refused");
    };
    const schedule = (message: DeliveryMessage) =>
      this.#carry("schedule", this.#bySchedule(message.dueAt), () => this.#enqueue(message));
    const wake = (entryId: string, at: number) => {
      const wait = at - loop.now;
      const ms = wait > LONGEST_DELAY_MS ? this.#bySchedule(at) : wait + dice.between(0, SECOND);
      this.#carry("wake", ms, () => this.#wake(entryId));
    };
    return {
      send: (messages) => worker.call("send", () => send(messages), { changes: true }),
      schedule: (message) => worker.call("schedule", () => schedule(message), { changes: true }),
      wake: (entryId, at) => worker.call(`wake ${entryId}`, () => wake(entryId, at), { changes: true }),
    };
  }
}
