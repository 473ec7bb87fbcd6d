// Stripe's API over a StripeAccount, on loopback or with no socket at all.
import type Stripe from "stripe";
import type { ApiRequest, ApiResponse } from "../api/http/route.ts";
import { SECOND_MS } from "../billing/common/time.ts";
import { type Server, serve } from "../local/server.ts";
import { expand } from "./stand-in/api/expand.ts";
import { type Form, list, parseForm, text } from "./stand-in/api/form.ts";
import { requirePermission } from "./stand-in/api/permissions.ts";
import { findEndpoint } from "./stand-in/api/routes.ts";
import { payOnPage, replaceCard } from "./stand-in/billing/buyer.ts";
import { createPrice, createProduct } from "./stand-in/billing/catalogue.ts";
import { type Buyer, completeSession } from "./stand-in/billing/checkout.ts";
import type { TestCard } from "./stand-in/billing/customers.ts";
import { runUntil } from "./stand-in/billing/time.ts";
import { type Answer, SavedAnswers } from "./stand-in/idempotency.ts";
import { inProcessClient, type Via } from "./stand-in/in-process-client.ts";
import { answerPage } from "./stand-in/pages.ts";
import { idOf } from "./stand-in/state/fields.ts";
import { Refusal } from "./stand-in/state/refusal.ts";
import { type AccountSettings, type Kind, type ObjectOf, State } from "./stand-in/state/state.ts";
import type { StripeAccount } from "./stripe-account.ts";
import type { Fields, StripeObject } from "./stripe-objects.ts";

export const SECRET_KEY = "sk_test_setup";
export const RESTRICTED_KEY = "rk_test_stored1234";

export interface StandInOptions extends AccountSettings {
  /** Answers 429 past this many requests to one path in a second. Stripe allows 25. By default there is no limit. */
  requestsPerSecond?: number;
}

export interface StandInRequest {
  method: string;
  path: string;
  /** As they were sent, so every value is text. */
  params: Form;
  idempotencyKey: string | undefined;
  /** In milliseconds, by Stripe's clock. */
  at: number;
  status: number;
  /** The answer was the one saved under its idempotency key. */
  replayed: boolean;
}

type PriceFields = Partial<Omit<Stripe.Price, "recurring">> & { recurring?: Partial<Stripe.Price.Recurring> | null };

function answerTo(error: unknown): Answer {
  if (!(error instanceof Refusal)) throw error;
  return { status: error.status, body: JSON.stringify({ error: { ...error.details, message: error.message } }) };
}

function orRefusal(work: () => Answer): Answer {
  try {
    return work();
  } catch (error) {
    return answerTo(error);
  }
}

/** An id, or the address of the object's page. */
const idIn = (idOrUrl: string): string => idOrUrl.slice(idOrUrl.lastIndexOf("/") + 1);

export class StripeStandIn {
  /** Empty until `start`. */
  url = "";
  readonly account: StripeAccount;
  /** Stripe's clock, in milliseconds. */
  now: () => number;
  /** Every request to the API, with the status of its answer. */
  readonly requests: StandInRequest[] = [];
  /** The keys that it accepts, each with the permissions that it lacks, such as "Invoices" or "Invoices Write". */
  readonly keys = new Map<string, string[]>([
    [SECRET_KEY, []],
    [RESTRICTED_KEY, []],
  ]);
  /** Runs before a request is handled. A status that it gives is answered instead, and is not saved. */
  before: (request: StandInRequest) => number | undefined = () => undefined;
  /** Makes a request fail with a 500, before or after its work. That answer is saved under its idempotency key. */
  failure: (request: StandInRequest) => "before" | "after" | undefined = () => undefined;
  /** Runs once an answer is made, while it is still on its way. */
  after: (request: StandInRequest) => unknown = () => {};
  /** Runs when a form on a hosted page has been accepted. The browser waits for it. */
  afterPage: () => unknown = () => {};
  readonly #state: State;
  readonly #saved = new SavedAnswers();
  readonly #requestsPerSecond: number | undefined;
  #server: Server | undefined;

  constructor(account: StripeAccount, now: () => number, { requestsPerSecond, ...settings }: StandInOptions = {}) {
    this.account = account;
    this.now = now;
    this.#state = new State(account, settings);
    this.#requestsPerSecond = requestsPerSecond;
  }

  /** Serves the API and the hosted pages on loopback. */
  async start(): Promise<this> {
    this.#server = await serve((request) => this.handle(request), 0);
    this.url = this.#server.url;
    this.#state.origin = this.url;
    return this;
  }

  async close(): Promise<void> {
    await this.#server?.close();
  }

  /** Stripe's own client, which reaches the stand-in with no socket. */
  client(apiKey: string = SECRET_KEY, via: Via = (_, send) => send()): Stripe {
    return inProcessClient(apiKey, (request) => via(request, () => this.handle(request)));
  }

  /** Does what has fallen due by Stripe's clock. Every request and every other method does this first. */
  tick(): void {
    runUntil(this.#state, Math.floor(this.now() / SECOND_MS));
  }

  get #present(): State {
    this.tick();
    return this.#state;
  }

  /** Newest first. */
  all<K extends Kind>(kind: K): ObjectOf<K>[] {
    return this.#present.all(kind);
  }

  /** Pays a Checkout Session, given by its id or its url. A declined card throws. */
  completeCheckout(session: string, buyer: Buyer = {}): Stripe.Checkout.Session {
    return completeSession(this.#present, this.#state.get("checkout.session", idIn(session)), buyer);
  }

  /** Pays an open invoice, given by its id or its hosted url, as its customer would. A declined card throws. */
  payInvoice(invoice: string, card: TestCard = "pm_card_visa"): Stripe.Invoice {
    return payOnPage(this.#present, this.#state.get("invoice", idIn(invoice)), card);
  }

  /** Opens a chargeback for the whole of a payment. */
  dispute(paymentIntentId: string): StripeObject {
    const state = this.#present;
    const charge = state.get("charge", state.get("payment_intent", paymentIntentId).latest_charge);
    state.change(charge, { disputed: true });
    this.account.now = Math.max(this.account.now, state.now);
    return this.account.dispute({ ...charge });
  }

  /** Gives a Stripe customer a new card, for all their subscriptions too. */
  setCard(customerId: string, card: TestCard): Stripe.PaymentMethod {
    return replaceCard(this.#present, this.#state.get("customer", customerId), card);
  }

  /** A price with an id of your choice, and its product. It is $29 a month but for the fields given. */
  price(id: string, fields: PriceFields = {}): Stripe.Price {
    const state = this.#present;
    const product = idOf(fields.product ?? `prod_${id}`);
    const { recurring: given, ...rest } = fields;
    const recurring =
      given === null ? undefined : ({ interval: "month", ...given } as Stripe.PriceCreateParams.Recurring);
    if (!state.findById(product)) createProduct(state, { id: product, name: product });
    const params = { currency: "usd", unit_amount: fields.unit_amount ?? 2900, product, recurring };
    return Object.assign(createPrice(state, params, id), rest);
  }

  /** Any other object, with no event. */
  add(object: string, prefix: string, fields: Fields): StripeObject {
    const added = { id: this.account.id(prefix), object, created: this.#present.now, livemode: false, metadata: {} };
    this.account.objects.set(Object.assign(added, fields).id, added);
    return added;
  }

  /** By Checkout Session. Set them for a session that was built by hand. */
  get lineItems(): Map<string, Stripe.LineItem[]> {
    return this.#state.lineItems;
  }

  /** By invoice. Set them for an invoice that was built by hand and carries only some of its lines. */
  get invoiceLines(): Map<string, Stripe.InvoiceLineItem[]> {
    return this.#state.invoiceLines;
  }

  /** The ids of events that the Events API does not list yet. */
  get unlisted(): Set<string> {
    return this.#state.unlisted;
  }

  async handle({ method, path, query, headers, body }: ApiRequest): Promise<ApiResponse> {
    const sent = method === "POST" ? new TextDecoder().decode(body) : query;
    if (!path.startsWith("/v1/")) {
      const page = answerPage(this.#present, method, path, sent);
      if (page.status === 303) await this.afterPage();
      return page;
    }
    const idempotencyKey = method === "POST" ? (headers["idempotency-key"] as string | undefined) : undefined;
    const request = { method, path, params: {}, idempotencyKey, at: this.now(), status: 200, replayed: false };
    const answer = orRefusal(() => {
      request.params = parseForm(sent);
      this.#admit(request);
      return this.#answer(request, String(headers.authorization).replace("Bearer ", ""));
    });
    request.status = answer.status;
    await this.after(request);
    const responseHeaders = {
      "content-type": "application/json",
      date: new Date(this.now()).toUTCString(),
      // The client's own retries would pause on the real clock.
      "stripe-should-retry": "false",
      ...(request.replayed && { "idempotent-replayed": "true" }),
    };
    return { ...answer, headers: responseHeaders };
  }

  #admit(request: StandInRequest): void {
    const isRecent = ({ path, at }: StandInRequest): boolean => path === request.path && at > request.at - SECOND_MS;
    const isOverLimit = this.requests.slice(-200).filter(isRecent).length >= (this.#requestsPerSecond ?? Infinity);
    this.requests.push(request);
    const status = this.before(request) ?? (isOverLimit ? 429 : undefined);
    if (status) throw new Refusal(status, "Refused", status === 429 ? { code: "rate_limit" } : {});
  }

  /** As at Stripe, a request that is refused before its work starts leaves its idempotency key unused. */
  #answer(request: StandInRequest, apiKey: string): Answer {
    const state = this.#present;
    const lacking = this.keys.get(apiKey);
    if (!lacking) throw new Refusal(401, `Invalid API Key provided: ${apiKey}`);
    const { method, path, idempotencyKey } = request;
    const { endpoint, id } = findEndpoint(method, path);
    const isRead = method === "GET" || path.endsWith("/create_preview");
    requirePermission(apiKey, lacking, endpoint.kind, isRead ? "Read" : "Write");
    const { expand: expansions, ...params } = request.params;
    const paths = expansions === undefined ? [] : list(text)(expansions, "expand");
    const run = endpoint.prepare(params, id);

    const saved = idempotencyKey && this.#saved.find(idempotencyKey, request, state.now);
    request.replayed = Boolean(saved);
    if (saved) return saved;
    const failure = this.failure(request);
    const answer = orRefusal(() => {
      const result = failure === "before" ? {} : run(state);
      if (failure) throw new Refusal(500, "An unknown error occurred");
      const expanded = expand(state, result, paths, (kind) => requirePermission(apiKey, lacking, kind, "Read"));
      return { status: 200, body: JSON.stringify(expanded) };
    });
    if (idempotencyKey) this.#saved.save(idempotencyKey, request, state.now, answer);
    return answer;
  }
}
