// The receiver's registration, which is where its signing secret comes from.
import type { EventFilter } from "../../billing/wire/wire.ts";
import type { GuapocadoClient, WebhookRegistration } from "../client/types.ts";
import { requireText } from "../common/errors.ts";
import { type Backend, Slot } from "./slot.ts";

export interface WebhookOptions {
  /** Where billhook reaches the handler. It is never taken from a request. */
  publicUrl?: string;
  /** The default is all. */
  events?: EventFilter;
  description?: string;
  /** With the same key, a new path on the same host moves the receiver and does not add one. */
  registrationKey?: string;
  /** Whether the handler registers when it has no secret that fits. The default is true. */
  autoRegister?: boolean;
  /** Verifies with these alone. The handler then never registers. */
  secret?: string | readonly string[];
}

/** Anyone can send a bad signature, so it leads to a call to the API only this often. */
const RENEWAL_PAUSE_MS = 30_000;

export class Registration {
  readonly #backend: Backend;
  readonly #webhooks: GuapocadoClient["webhooks"];
  readonly #options: WebhookOptions;
  readonly #slot: Slot<WebhookRegistration>;
  #renewal: { at: number; result: Promise<WebhookRegistration> } | undefined;

  constructor(backend: Backend, webhooks: GuapocadoClient["webhooks"], options: WebhookOptions) {
    this.#backend = backend;
    this.#webhooks = webhooks;
    this.#options = options;
    this.#slot = new Slot(backend.store, ["registration", options.publicUrl, options.events]);
  }

  async register(): Promise<WebhookRegistration> {
    const { publicUrl, events, description, registrationKey } = this.#options;
    const url = requireText("webhook.publicUrl", publicUrl);
    const request = { url, events, description, registrationKey, integration: "sdk-local" };
    const registration = await this.#webhooks.register(request);
    await this.#slot.write(registration);
    return registration;
  }

  async stored(): Promise<WebhookRegistration | undefined> {
    return (await this.#slot.read()).data;
  }

  /** Registers if the handler may. Calls close together share one outcome, a failure too. */
  async renew(): Promise<WebhookRegistration | undefined> {
    const { autoRegister = true, secret } = this.#options;
    if (!autoRegister || secret !== undefined) return undefined;
    const at = this.#backend.now();
    if (!this.#renewal || at - this.#renewal.at >= RENEWAL_PAUSE_MS) this.#renewal = { at, result: this.register() };
    return this.#renewal.result;
  }

  /** Whether a secret passes the test, asking billhook for the present one if the stored one does not. */
  async accepts(test: (secret: string | readonly string[]) => Promise<boolean>): Promise<boolean> {
    if (this.#options.secret !== undefined) return test(this.#options.secret);
    const stored = await this.stored();
    if (stored && (await test(stored.signingSecret))) return true;
    const renewed = await this.renew();
    if (!stored && !renewed) throw new Error("There is no signing secret. Call register(), or set webhook.secret");
    return renewed !== undefined && test(renewed.signingSecret);
  }
}
