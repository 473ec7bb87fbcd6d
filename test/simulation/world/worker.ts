// One instance of a function. All that it does to the world goes through `call`, which is where faults strike and
// where other workers get their turn.
import { ConflictError, UnavailableError } from "../../../lib/engine/store/errors.ts";
import type { Store } from "../../../lib/engine/store/store.ts";
import { shuffled } from "../../../lib/testing/random.ts";
import type { Dice } from "./dice.ts";
import type { Faults } from "./faults.ts";
import type { Loop } from "./loop.ts";

export interface World {
  loop: Loop;
  dice: Dice;
  faults: Faults;
  /** Takes a line for each call. */
  trace?: ((line: string) => void) | undefined;
}

const TIMEOUT_MS = 60_000;
export const LONGEST_STALL_MS = 3000;

export interface Invocation {
  /** Settles once the worker has returned, thrown or crashed. */
  ending: Promise<{ result?: unknown; error?: unknown; crashed?: true }>;
  /** Another worker was given the same lane while this one ran. */
  hasRival?: boolean;
  finished?: boolean;
}

export class Worker {
  readonly name: string;
  readonly world: World;
  isDead = false;
  invocation!: Invocation;
  #deadline = 0;
  #crash = () => {};

  constructor(name: string, world: World) {
    this.name = name;
    this.world = world;
  }

  start(work: () => Promise<unknown>): Invocation {
    const invocation = {} as Invocation;
    this.invocation = invocation;
    this.#deadline = this.world.loop.now + TIMEOUT_MS;
    invocation.ending = new Promise((end) => {
      this.#crash = () => {
        this.isDead = true;
        end({ crashed: true });
      };
      work().then(
        (result) => {
          invocation.finished = true;
          end({ result });
        },
        (error) => end({ error }),
      );
    });
    return invocation;
  }

  /** A dead worker's waits never end, so none of its code runs again: not even a `catch` or a `finally`. */
  sleep = (ms: number) => new Promise<void>((resolve) => this.world.loop.after(ms, () => this.#isAlive() && resolve()));

  #isAlive() {
    if (this.world.loop.now > this.#deadline) this.#crash();
    return !this.isDead;
  }

  /** What a worker sent before it died still takes effect. */
  call<Result>(what: string, effect: () => Result | Promise<Result>, { changes = false } = {}): Promise<Result> {
    const { loop, dice, faults, trace } = this.world;
    if (this.isDead) return new Promise(() => {});
    // Most races need a write that is slow to follow its reads.
    const isStalled = (changes || dice.chance(0.1)) && faults.strikes("stall");
    const latency = dice.between(1, isStalled ? LONGEST_STALL_MS : 20);
    return new Promise((resolve, reject) => {
      const fail = (error: unknown) => this.#isAlive() && reject(error);
      const unanswered = () => fail(new UnavailableError(`${what} timed out`));
      const perform = async () => effect();
      loop.after(latency, () => {
        const fault = (changes ? FAULTS_OF_A_CHANGE : FAULTS_OF_A_READ).find((each) => faults.strikes(each));
        trace?.(`${loop.now} ${this.name}: ${what}${fault ? ` !! ${fault}` : ""}`);
        if (!fault) perform().then((result) => this.#isAlive() && resolve(result), fail);
        else if (fault === "throttling") fail(new UnavailableError(`${what} was throttled`));
        else if (fault === "timeout that landed") perform().then(unanswered, unanswered);
        else if (fault === "timeout that landed later") {
          unanswered();
          loop.after(dice.between(1, LONGEST_STALL_MS), () => perform().catch(() => {}));
        } else {
          if (!this.isDead) this.#crash();
          if (fault === "crash after") perform().catch(() => {});
        }
      });
    });
  }
}

const FAULTS_OF_A_READ = ["crash before", "crash after", "throttling"] as const;
const FAULTS_OF_A_CHANGE = [...FAULTS_OF_A_READ, "timeout that landed", "timeout that landed later"] as const;

/** The store as a worker sees it. */
export function storeThrough(worker: Worker, store: Store): Store {
  const { dice, faults, trace } = worker.world;
  const named = (verb: string, keys) => (trace ? `${verb} ${keys().map(({ pk, sk = "" }) => `${pk}/${sk}`)}` : verb);
  const get = (keys, options) =>
    worker.call(
      named("get", () => keys),
      () => store.get(keys, options),
    );
  return {
    async get(keys, options) {
      if (keys.length < 2 || !faults.strikes("torn read")) return get(keys, options);
      const order = shuffled([...keys.keys()], dice.random);
      const items = [];
      for (const some of [order.splice(0, dice.between(1, keys.length - 1)), order]) {
        for (const [n, item] of (
          await get(
            some.map((at) => keys[at]),
            options,
          )
        ).entries())
          items[some[n]] = item;
      }
      return items;
    },
    query: (range) => worker.call(`query ${range.pk}`, () => store.query(range)),
    queryIndex: (range) => worker.call(`index ${range.pk}`, () => store.queryIndex(range)),
    write: (writes) =>
      worker.call(
        named("write", () => writes.map((write) => write.item ?? write.key)),
        () => {
          if (writes.length > 1 && faults.strikes("transaction conflict")) throw new ConflictError("It met another");
          return store.write(writes);
        },
        { changes: true },
      ),
    add: (write) => worker.call(`add ${write.key.pk}`, () => store.add(write), { changes: true }),
  };
}
