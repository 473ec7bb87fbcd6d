// An app's receiver and read model.

import type { BillingConfig } from "../../billing/catalogue/config.ts";
import type { BillingConfigSource } from "../../billing/catalogue/define.ts";
import type { DomainEvent } from "../../billing/wire/wire.ts";
import type { GuapAdapter } from "../client/adapter.ts";
import { createGuapocadoClient } from "../client/client.ts";
import type { ConnectionOptions, GuapocadoClient, WebhookRegistration } from "../client/types.ts";
import { GuapocadoValidationError, requireWhole } from "../common/errors.ts";
import { createMemoryGuapStore } from "../stores/memory.ts";
import type { GuapStore } from "../stores/store.ts";
import { Cache } from "./cache.ts";
import { Claim } from "./claim.ts";
import { type GuapErrorContext, handle, type Outcome } from "./handler.ts";
import { checkHookNames, type GuapWebhookHooks, hookCalls } from "./hooks.ts";
import { isEvent, project, readSnapshot, type Snapshots } from "./read-model.ts";
import { Registration, type WebhookOptions } from "./registration.ts";

export interface GuapLocalOptions<Config extends BillingConfigSource = BillingConfig> extends ConnectionOptions {
  /** Share one among all of the app's processes. The default is in memory. */
  store?: GuapStore;
  webhook?: WebhookOptions;
  hooks?: GuapWebhookHooks<Config>;
  /** The longest that an answer is served without asking the API. The default is 60,000; 0 turns the cache off. */
  maxAgeMs?: number;
  /** The default writes to `console.error`. */
  onError?: (error: unknown, context: GuapErrorContext) => void;
  /** The clock for ages and leases, for tests. Signatures always go by `Date.now()`. */
  now?: () => number;
}

export interface GuapLocal<Config extends BillingConfigSource = BillingConfig> {
  /** For `createGuapocadoClient`. */
  adapter: GuapAdapter;
  /** These hooks take the place of those of the same name in the options. */
  handler(hooks?: GuapWebhookHooks<Config>): (request: Request) => Promise<Response>;
  /** Events flow from when this has returned. Calling it again changes nothing. */
  register(): Promise<Pick<WebhookRegistration, "id" | "status" | "url">>;
  /** Applies an event that came another way to the read model. It checks no signature and runs no hook. */
  project(event: DomainEvent): Promise<void>;
  /** The latest that has been received of an object. A purchase that was merged into another is null. */
  snapshot<Kind extends keyof Snapshots>(kind: Kind, id: string): Promise<Snapshots[Kind] | null>;
}

const logError = (error: unknown, { scope, detail }: GuapErrorContext): void =>
  console.error(`billhook/sdk: ${scope} failed${detail ? ` (${detail})` : ""}:`, error);

export function createGuapLocal<Config extends BillingConfigSource = BillingConfig>(
  options: GuapLocalOptions<Config>,
): GuapLocal<Config> {
  const { store = createMemoryGuapStore(), now = () => Date.now(), maxAgeMs = 60_000, onError = logError } = options;
  if (typeof store.putIf !== "function") {
    throw new GuapocadoValidationError("store has no putIf, which is what keeps a hook from running twice at once");
  }
  const backend = { store, now };
  const cache = new Cache(backend, requireWhole("maxAgeMs", maxAgeMs, 0));
  const adapter = cache.adapter((error, { operation }) => onError(error, { scope: "store", detail: operation }));
  const client = createGuapocadoClient<Config>({
    ...options,
    customerId: undefined,
    adapter: { invalidate: adapter.invalidate, onError: adapter.onError },
  });
  const registration = new Registration(backend, client.webhooks, options.webhook ?? {});

  async function runHooks(hooks: GuapWebhookHooks<Config>, event: DomainEvent, claim: Claim): Promise<boolean> {
    const { progress } = claim;
    const projection = await project(backend, cache, event);
    const calls = hookCalls(hooks, client, { event, projection, now: now() });
    for (const { name, run } of calls.filter((call) => !progress.finished.includes(call.name))) {
      await claim.save();
      try {
        await run();
      } catch (error) {
        onError(error, { scope: "hook", detail: `${name} for ${event.id}` });
        return false;
      }
      progress.finished.push(name);
    }
    return true;
  }

  async function receive(hooks: GuapWebhookHooks<Config>, event: DomainEvent): Promise<Outcome> {
    const claim = await Claim.take(backend, event.id);
    if (typeof claim === "string") return claim;
    let isHandled = false;
    try {
      isHandled = await runHooks(hooks, event, claim);
    } finally {
      await (isHandled ? claim.complete() : claim.release());
    }
    return isHandled ? "handled" : "failed";
  }

  return {
    adapter,
    handler(overrides): (request: Request) => Promise<Response> {
      const hooks = { ...options.hooks, ...overrides };
      checkHookNames(hooks);
      const receiveSafely = (event: DomainEvent): Promise<Outcome> =>
        receive(hooks, event).catch((error) => {
          onError(error, { scope: "store", detail: event.id });
          return "failed";
        });
      return (request) => handle({ registration, receive: receiveSafely, onError }, request);
    },
    register: () => registration.register().then(({ id, status, url }) => ({ id, status, url })),
    async project(event): Promise<void> {
      if (!isEvent(event)) throw new GuapocadoValidationError("That is not an event");
      await project(backend, cache, event);
    },
    snapshot: (kind, id) => readSnapshot(backend, kind, id),
  };
}

/** A client that reads through its own `createGuapLocal`, with that one's methods. */
export function createGuapocadoClientWithLocal<Config extends BillingConfigSource = BillingConfig>(
  options: GuapLocalOptions<Config> & { customerId?: string },
): GuapocadoClient<Config> & GuapLocal<Config> {
  const local = createGuapLocal(options);
  return { ...createGuapocadoClient<Config>({ ...options, adapter: local.adapter }), ...local };
}
