// A deployment: the real pipeline functions, each run by workers whose ports are simulated.
import { features } from "../../../lib/api/features.ts";
import { handleApi } from "../../../lib/api/handle.ts";
import { KEY_HEADER } from "../../../lib/api/http/route.ts";
import { MINUTE_MS } from "../../../lib/billing/common/time.ts";
import type { Entry } from "../../../lib/engine/ledger.ts";
import type { DeliveryContext, Secrets, Settings } from "../../../lib/engine/ports.ts";
import { isTransient } from "../../../lib/engine/retrying.ts";
import { FEED_SORT_KEY, type Item, type Store } from "../../../lib/engine/store/store.ts";
import { fixedSecrets } from "../../../lib/local/dev-secrets.ts";
import { deliver } from "../../../lib/pipeline/delivery/deliver.ts";
import { ingest } from "../../../lib/pipeline/ingest/ingest.ts";
import type { PipelineContext } from "../../../lib/pipeline/projector/features.ts";
import { project, projectIds } from "../../../lib/pipeline/projector/project.ts";
import { SWEEP_INTERVAL_MS, sweep } from "../../../lib/pipeline/sweeper/sweep.ts";
import { stripeSignature } from "../../../lib/testing/stripe-account.ts";
import { MemoryStore } from "./memory-store.ts";
import { FAR_MS, Messaging } from "./messaging.ts";
import { Replica } from "./replica.ts";
import { storeThrough, Worker, type World } from "./worker.ts";

const SERVER_KEY = "sk_guap_test_simulation";
const WEBHOOK_SECRET = "whsec_simulation";
const LONGEST_DEPLOY_MS = 6 * MINUTE_MS;
const LONGEST_INDEX_LAG_MS = 2 * MINUTE_MS;
/** The longest retry delay, then the sweeper's grace, then some slack. */
const SWEEP_ON_FOR_MS = 16 * MINUTE_MS;
const FUNCTIONS = ["ingest", "api", "projector", "delivery", "sweeper"] as const;

type FunctionName = (typeof FUNCTIONS)[number];
export type FullContext = PipelineContext & DeliveryContext;

/** What a test may replace, to show that the simulation notices. */
export interface Parts {
  project: typeof project;
  sweep: typeof sweep;
  store(store: MemoryStore): Store;
}

export interface Answer {
  status: number;
  body: unknown;
}

export interface CloudOptions {
  settings: Settings;
  parts?: Partial<Parts> | undefined;
  transports?(worker: Worker, context: PipelineContext): DeliveryContext["transports"];
  /** A worker's client for Stripe's API. See `stripeThrough`. */
  stripe?(worker: Worker, apiKey: string | null): unknown;
  /** The key that is stored at first. The API can change it. */
  stripeApiKey?: string;
  onChange?(item: Item, before: Item | undefined): void;
  violate(rule: string, detail: string): void;
}

const newSecrets = (stripeApiKey?: string): Secrets =>
  fixedSecrets({ webhookSecrets: [WEBHOOK_SECRET], serverKey: SERVER_KEY, stripeApiKey });

/** A context with no faults, in which calls take no time. */
function observerOf(settings: Settings, store: Store, secrets: Secrets, now: () => number): FullContext {
  const clock = { now, sleep: async () => {} };
  const idle = { report: () => {}, features: async () => features, stripe: async () => null };
  return { settings, store, secrets, clock, ...idle } as FullContext;
}

export class Cloud {
  readonly store = new MemoryStore();
  /** Invocations that have not ended. */
  running = 0;
  readonly #world: World;
  readonly #options: CloudOptions;
  readonly #parts: Parts;
  readonly #messaging: Messaging;
  readonly #secrets: Secrets;
  readonly #functions = new Map<FunctionName, { settings: Settings; warm: [Worker, FullContext][] }>();
  /** It has the newest settings that any function has. */
  #observer!: FullContext;
  #workers = 0;
  #lastActive = 0;
  #isSweeping = false;

  constructor(world: World, options: CloudOptions) {
    const { loop, dice, faults } = world;
    this.#world = world;
    this.#options = options;
    this.#secrets = newSecrets(options.stripeApiKey);
    this.#parts = { project, sweep, store: (store) => store, ...options.parts };
    for (const name of FUNCTIONS) this.#replace(name, options.settings);
    this.#messaging = new Messaging(world, {
      project: (entries) => this.invoke("projector", (context) => this.#parts.project(context, entries)),
      projectIds: (ids) => this.invoke("projector", (context) => projectIds(context, ids)),
      deliver: (message) => this.invoke("delivery", (context) => deliver(context, message)),
    });
    this.store.updateIndex = (update) =>
      faults.strikes("stale index") ? loop.after(dice.between(1, LONGEST_INDEX_LAG_MS), update) : update();
    const replica = new Replica(() => loop.now);
    this.store.eventualItem = (key) => {
      const current = this.store.item(key);
      return faults.strikes("stale read") ? replica.item(key, current) : current;
    };
    this.store.onChange = (item, before) => {
      replica.noteChange(item, before);
      if (!before && item.sk === FEED_SORT_KEY) this.#onEntry(item.data as Entry);
      // A sweep that projects an entry may leave work for a later one.
      if (!before && item.sk === "outcome") this.#keepSweeping();
      options.onChange?.(item, before);
    };
  }

  #onEntry(entry: Entry) {
    const { loop } = this.#world;
    this.#messaging.publish(entry);
    // The real sweeper never stops, so it is there when a timer that was lost falls due.
    const wait = entry.receivedAt - loop.now;
    if (wait > 0) loop.after(wait, () => this.#keepSweeping(), wait > FAR_MS);
  }

  /** Drops every idle instance, so that each function's next invocation is a cold start. */
  recycle() {
    for (const { warm } of this.#functions.values()) warm.length = 0;
  }

  /** Sweeps at this pace for this long, whatever else happens. */
  sweepFor(ms: number, everyMs: number) {
    for (let at = everyMs; at <= ms; at += everyMs) {
      this.#world.loop.after(at, () => this.invoke("sweeper", this.#parts.sweep));
    }
  }

  /** Functions are replaced one by one, and what is running finishes with the old settings. */
  deploy(settings: Settings) {
    const { loop, dice } = this.#world;
    for (const name of FUNCTIONS) loop.after(dice.between(0, LONGEST_DEPLOY_MS), () => this.#replace(name, settings));
  }

  #replace(name: FunctionName, settings: Settings) {
    this.#functions.set(name, { settings, warm: [] });
    this.#observer = observerOf(settings, this.store, this.#secrets, () => this.#world.loop.now);
    if (this.#workers) this.#keepSweeping();
  }

  #coldStart(name: FunctionName, settings: Settings): [Worker, FullContext] {
    const worker = new Worker(`${name} ${++this.#workers}`, this.#world);
    const secrets = this.#secrets;
    const context = {
      settings,
      store: storeThrough(worker, this.#parts.store(this.store)),
      queue: this.#messaging.queueThrough(worker),
      secrets: { ...secrets, stripeWebhookSecrets: () => worker.call("secrets", secrets.stripeWebhookSecrets) },
      clock: { now: () => this.#world.loop.now, sleep: worker.sleep },
      report: ({ what, error }) => {
        if (what !== "error" || /^(Unavailable|Conflict)Error/.test(error)) return;
        this.#options.violate("no unexpected error", `${worker.name}: ${error}`);
      },
      features: async () => features,
      stripe: async () => this.#options.stripe?.(worker, await secrets.stripeApiKey()) ?? null,
    };
    return [worker, { ...context, transports: this.#options.transports?.(worker, context) ?? {} }];
  }

  invoke(name: FunctionName, work: (context: FullContext) => Promise<unknown>) {
    const { settings, warm } = this.#functions.get(name);
    // A call that outlives its invocation can still crash the worker.
    while (warm.at(-1)?.[0].isDead) warm.pop();
    const [worker, context] = warm.pop() ?? this.#coldStart(name, settings);
    if (name !== "sweeper") this.#keepSweeping();
    const invocation = worker.start(() => work(context));
    this.running++;
    invocation.ending.then(({ error }) => {
      this.running--;
      if (error && !isTransient(error)) this.#options.violate("no unexpected error", `${worker.name}: ${error.stack}`);
      if (invocation.finished) warm.push([worker, context]);
    });
    return invocation;
  }

  /** Sweeps stop a while after all else has, so that a run can end. Many are skipped, which also saves time. */
  async #keepSweeping() {
    const { loop, dice, faults } = this.#world;
    this.#lastActive = Math.max(this.#lastActive, loop.now);
    if (this.#isSweeping) return;
    this.#isSweeping = true;
    const sweepOnce = () => this.invoke("sweeper", this.#parts.sweep);
    for (let isDone = false; !isDone; ) {
      await loop.sleep(SWEEP_INTERVAL_MS * dice.pick([1, 3, 5, 8]));
      const startedAt = loop.now;
      const isCalm = !Object.keys(faults.rates).length;
      await Promise.all([sweepOnce().ending, faults.strikes("two workers") && sweepOnce().ending]);
      // Whatever the sweep has found gets the time to start.
      await loop.sleep(SWEEP_INTERVAL_MS / 10);
      isDone = isCalm && startedAt > this.#lastActive + SWEEP_ON_FOR_MS;
    }
    this.#isSweeping = false;
  }

  /** Gives the status, or undefined if the function crashed. */
  async postWebhook(body: Buffer): Promise<number | undefined> {
    const signature = stripeSignature(body, WEBHOOK_SECRET, Math.floor(this.#world.loop.now / 1000));
    return (await this.invoke("ingest", (context) => ingest(context, body, signature)).ending).result?.status;
  }

  /** One try. It has no status if the function crashed. */
  async callApi(method: string, path: string, body?: object, headers?: object): Promise<Partial<Answer>> {
    const { result } = await this.invoke("api", (context) => askApi(context, method, path, body, headers)).ending;
    return result ?? {};
  }

  postApi = (path: string, body: object): Promise<Partial<Answer>> => this.callApi("POST", path, body);

  /** Asks the API with no fault and in no time, as only an oracle can. */
  async observe(path: string, body?: object) {
    const answer = await askApi(this.#observer, body ? "POST" : "GET", path, body);
    if (answer.status !== 200) throw new Error(`${path} answered ${answer.status}: ${answer.body.error}`);
    return answer.body;
  }

  get observer() {
    return this.#observer;
  }
}

async function askApi(context: FullContext, method: string, target: string, body?: object, added?: object) {
  const [path, query = ""] = target.split("?");
  const headers = { [KEY_HEADER]: SERVER_KEY, ...added };
  const response = await handleApi(context, {
    method,
    path,
    query,
    headers,
    body: Buffer.from(JSON.stringify(body) ?? ""),
  });
  return { status: response.status, body: response.body ? JSON.parse(response.body) : undefined };
}
