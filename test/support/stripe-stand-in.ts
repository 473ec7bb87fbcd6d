// Stripe's API on loopback, as far as billhook uses it, over a StripeAccount. It pages, filters, checks keys and
// permissions, and answers 429 past Stripe's rate limit. A parameter that it does not know is refused, as Stripe does.
import type { StripeAccount, StripeEvent } from "billhook/testing";
import { serve } from "../../lib/local/server.ts";

export const SECRET_KEY = "sk_test_setup";
export const RESTRICTED_KEY = "rk_test_stored1234";

const REQUESTS_PER_SECOND = 25;
const EVENT_DAYS = 30;

/** For each list: its objects, the permission that it takes, and its filters. */
const RESOURCES = {
  "/v1/events": ["event", "Events", "types created"],
  "/v1/customers": ["customer", "Customers", ""],
  "/v1/subscriptions": ["subscription", "Subscriptions", "status"],
  "/v1/checkout/sessions": ["checkout.session", "Checkout Sessions", "status expand"],
  "/v1/invoices": ["invoice", "Invoices", ""],
  "/v1/invoice_payments": ["invoice_payment", "Invoices", "status"],
  "/v1/refunds": ["refund", "Charges and Refunds", ""],
  "/v1/disputes": ["dispute", "Disputes", ""],
  "/v1/radar/early_fraud_warnings": ["radar.early_fraud_warning", "Charges and Refunds", ""],
  "/v1/prices": ["price", "Prices", "active type product lookup_keys"],
  "/v1/products": ["product", "Products", ""],
  "/v1/webhook_endpoints": ["webhook_endpoint", "Webhook Endpoints", ""],
};

class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly code?: string,
  ) {
    super(message);
  }
}

const noSuch = (id, status = 404) => new Refusal(status, `No such object: '${id}'`, "resource_missing");

/** `a[0][b]=c` as nested values. */
function parseForm(text: string) {
  const form = {};
  for (const [name, value] of new URLSearchParams(text)) {
    const path = name.replaceAll("]", "").split("[");
    let parent = form;
    for (const [n, key] of path.slice(0, -1).entries()) parent = parent[key] ??= /^\d+$/.test(path[n + 1]) ? [] : {};
    parent[path.at(-1)] = value;
  }
  return form;
}

function pageOf(all, { limit = "10", starting_after }) {
  if (!(Number(limit) >= 1 && Number(limit) <= 100)) throw new Refusal(400, "Invalid limit");
  const start = starting_after ? all.findIndex(({ id }) => id === starting_after) + 1 : 0;
  if (starting_after && !start) throw noSuch(starting_after, 400);
  const end = start + Number(limit);
  return { object: "list", data: all.slice(start, end), has_more: end < all.length };
}

export class StripeStandIn {
  url = "";
  /** Every request, with the status of its answer. */
  readonly requests = [];
  /** For each key, the permissions that it lacks. */
  readonly keys = new Map<string, string[]>([
    [SECRET_KEY, []],
    [RESTRICTED_KEY, []],
  ]);
  /** By Checkout Session. */
  readonly lineItems = new Map<string, object[]>();
  /** Events that the Events API does not list yet. */
  readonly unlisted = new Set<string>();
  /** Runs before a request is handled. A status that it gives is answered instead. */
  before: (request) => number | undefined = () => undefined;
  /** Runs once an answer is made, while it is still on its way. */
  after: (request) => unknown = () => {};
  readonly #events: StripeEvent[] = [];
  #server;

  /** `now` is Stripe's clock, in milliseconds. */
  constructor(
    readonly account: StripeAccount,
    public now: () => number,
  ) {
    const emit = account.emit.bind(account);
    account.emit = (...change) => this.#events[this.#events.push(emit(...change)) - 1];
  }

  async start() {
    this.#server = await serve((request) => this.#handle(request), 0);
    this.url = this.#server.url;
    return this;
  }

  close = () => this.#server.close();

  /** Newest first. */
  all(kind: string) {
    const oldest = this.now() / 1000 - EVENT_DAYS * 86_400;
    const found =
      kind === "event"
        ? this.#events.filter(({ id, created }) => created >= oldest && !this.unlisted.has(id))
        : [...this.account.objects.values()].filter(({ object, deleted }) => object === kind && !deleted);
    return found.reverse().sort((a, b) => b.created - a.created);
  }

  add(object: string, prefix: string, fields: object) {
    const created = Math.floor(this.now() / 1000);
    const added = { id: this.account.id(prefix), object, created, livemode: false, metadata: {}, ...fields };
    this.account.objects.set(added.id, added);
    return added;
  }

  price(id: string, fields = {}) {
    const usual = { active: true, lookup_key: null, product: `prod_${id}`, recurring: { interval: "month" } };
    return this.add("price", "price", { id, type: "recurring", ...usual, ...fields });
  }

  async #handle({ method, path, query, headers, body }) {
    const params = parseForm(method === "POST" ? new TextDecoder().decode(body) : query);
    const request = { method, path, params, at: this.now(), status: 200 };
    let answer: string;
    try {
      const recent = this.requests.slice(-200).filter((other) => other.path === path && other.at > request.at - 1000);
      this.requests.push(request);
      const status = this.before(request) ?? (recent.length >= REQUESTS_PER_SECOND ? 429 : undefined);
      if (status) throw new Refusal(status, "Refused", status === 429 ? "rate_limit" : undefined);
      answer = JSON.stringify(this.#route(request, headers.authorization?.replace("Bearer ", "")));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      request.status = error.status;
      answer = JSON.stringify({ error: { type: "invalid_request_error", code: error.code, message: error.message } });
    }
    await this.after(request);
    // The client's own retries would pause on the real clock.
    const sent = { date: new Date(this.now()).toUTCString(), "stripe-should-retry": "false" };
    return { status: request.status, headers: { ...sent, "content-type": "application/json" }, body: answer };
  }

  #route({ method, path, params }, key: string) {
    const lacking = this.keys.get(key);
    if (!lacking) throw new Refusal(401, `Invalid API Key provided: ${key}`);
    const root = Object.keys(RESOURCES).find((list) => path === list || path.startsWith(`${list}/`));
    if (!root) throw new Refusal(404, "Unrecognized request URL");
    const [kind, permission, filters] = RESOURCES[root];
    if (lacking.includes(permission)) throw new Refusal(403, `The provided key '${key}' lacks 'rak_${kind}_read'`);
    const [, id, part] = path.slice(root.length).split("/");
    if (!id) return method === "POST" ? this.#create(kind, params) : this.#list(kind, filters.split(" "), params);
    const object = this.account.objects.get(id);
    if (object?.object !== kind) throw noSuch(id);
    if (part === "line_items") return pageOf(this.lineItems.get(id) ?? [], params);
    if (method === "DELETE") return { id, deleted: this.account.objects.delete(id) };
    if (method === "GET") return object;
    const { disabled, ...changes } = params;
    return Object.assign(object, changes, disabled && { status: disabled === "true" ? "disabled" : "enabled" });
  }

  #list(kind: string, filters: string[], { limit, starting_after, ...given }) {
    const unknown = Object.keys(given).find((name) => !filters.includes(name));
    if (unknown) throw new Refusal(400, `Received unknown parameter: ${unknown}`, "parameter_unknown");
    if (given.types?.length > 20) throw new Refusal(400, "Array types exceeded maximum 20 allowed elements");
    const { types, created, lookup_keys, expand, status, ...exact } = given;
    const hasStatus = (object) =>
      status ? status === "all" || object.status === status : kind !== "subscription" || object.status !== "canceled";
    const matching = this.all(kind).filter(
      (object) =>
        hasStatus(object) &&
        !object.test_clock &&
        (!types || types.includes(object.type)) &&
        !(object.created < Number(created?.gte) || object.created > Number(created?.lte)) &&
        (!lookup_keys || lookup_keys.includes(object.lookup_key)) &&
        Object.entries(exact).every(([field, value]) => String(object[field]) === value),
    );
    const page = pageOf(matching, { limit, starting_after });
    if (!expand?.includes("data.line_items")) return page;
    const withLines = (session) => ({ ...session, line_items: pageOf(this.lineItems.get(session.id) ?? [], {}) });
    return { ...page, data: page.data.map(withLines) };
  }

  #create(kind: string, params) {
    if (kind === "webhook_endpoint") {
      const endpoint = this.add(kind, "we", { api_version: null, status: "enabled", ...params });
      return { ...endpoint, secret: signingSecretOf(endpoint) };
    }
    const { line_items, customer = null, ...fields } = params;
    const absent = [customer, ...line_items.map(({ price }) => price)].find(
      (id) => id && !this.account.objects.has(id),
    );
    if (absent) throw noSuch(absent, 400);
    const session = this.add(kind, "cs_test", { ...fields, customer, status: "open", payment_status: "unpaid" });
    return { ...session, url: `https://checkout.stripe.com/c/pay/${session.id}` };
  }
}

/** What the Dashboard would reveal. */
export const signingSecretOf = ({ id }) => `whsec_${id.slice(3)}`;
