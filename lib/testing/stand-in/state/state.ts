// What the stand-in knows. Its objects and events are those of a StripeAccount.
import { isDeepStrictEqual } from "node:util";
import type Stripe from "stripe";
import { idOf } from "./fields.ts";
import { noSuch } from "./refusal.ts";

export type ApiObject =
  | Stripe.BillingPortal.Session
  | Stripe.Charge
  | Stripe.Checkout.Session
  | Stripe.Coupon
  | Stripe.CreditNote
  | Stripe.Customer
  | Stripe.Discount
  | Stripe.Dispute
  | Stripe.Event
  | Stripe.Invoice
  | Stripe.InvoiceItem
  | Stripe.InvoicePayment
  | Stripe.PaymentIntent
  | Stripe.PaymentMethod
  | Stripe.Price
  | Stripe.Product
  | Stripe.Radar.EarlyFraudWarning
  | Stripe.Refund
  | Stripe.Subscription
  | Stripe.SubscriptionSchedule
  | Stripe.TaxRate
  | Stripe.TestHelpers.TestClock
  | Stripe.WebhookEndpoint;

export type Kind = ApiObject["object"];
export type ObjectOf<K extends Kind> = Extract<ApiObject, { object: K }>;
export type Reference = string | { id: string };

/** The part of StripeAccount that the stand-in uses. */
export interface Account {
  now: number;
  readonly objects: Map<string, object>;
  readonly history: readonly object[];
  id(prefix: string): string;
  emit(type: string, object: object, before?: object): unknown;
}

export interface AccountSettings {
  /** Checkout Sessions use Managed Payments unless they say otherwise. */
  managedPayments?: boolean;
}

const EVENT_SECONDS = 30 * 86_400;

const createdOf = (object: ApiObject): number =>
  object.object === "invoiceitem" ? object.date : object.object === "discount" ? object.start : object.created;

export class State {
  /** Stripe's clock, in seconds. */
  now = 0;
  /** Where the hosted pages are. */
  origin = "http://stripe.invalid";
  /** The objects that time may act on. One that a test built by hand joins them when the API changes it. */
  readonly watched = new Set<ApiObject>();
  /** Events that the Events API does not list yet. */
  readonly unlisted = new Set<string>();
  readonly lineItems = new Map<string, Stripe.LineItem[]>();
  readonly sessionParams = new Map<string, Stripe.Checkout.SessionCreateParams>();
  /** An invoice carries only its first lines. These are all of them. */
  readonly invoiceLines = new Map<string, Stripe.InvoiceLineItem[]>();
  /** By subscription: what its pending update will change. */
  readonly pendingChanges = new Map<string, Partial<Stripe.Subscription>>();
  /** By subscription: the end of the trial that `trial_will_end` has been sent for. */
  readonly announcedTrialEnds = new Map<string, number>();
  readonly settings: AccountSettings;
  readonly #account: Account;

  constructor(account: Account, settings: AccountSettings) {
    this.#account = account;
    this.settings = settings;
  }

  id(prefix: string): string {
    return this.#account.id(prefix);
  }

  find<K extends Kind>(kind: K, reference: Reference | null | undefined): ObjectOf<K> | undefined {
    const found = reference ? this.findById(idOf(reference)) : undefined;
    return found?.object === kind ? (found as ObjectOf<K>) : undefined;
  }

  findById(id: string): ApiObject | undefined {
    return this.#account.objects.get(id) as ApiObject | undefined;
  }

  /** `param` names the parameter that held the id. */
  get<K extends Kind>(kind: K, reference: Reference | null, param?: string): ObjectOf<K> {
    const found = this.find(kind, reference);
    if (!found || isDeleted(found)) throw noSuch(kind, idOf(reference ?? ""), param);
    return found;
  }

  /** Newest first. */
  all<K extends Kind>(kind: K): ObjectOf<K>[] {
    const found = kind === "event" ? this.#listedEvents() : ([...this.#account.objects.values()] as ApiObject[]);
    const ofKind = found.filter((object) => object.object === kind && !isDeleted(object));
    return ofKind.reverse().sort((a, b) => createdOf(b) - createdOf(a)) as ObjectOf<K>[];
  }

  #listedEvents(): Stripe.Event[] {
    const events = this.#account.history as Stripe.Event[];
    return events.filter(({ id, created }) => created >= this.now - EVENT_SECONDS && !this.unlisted.has(id));
  }

  testClockOf(customer: Reference | null | undefined): Stripe.TestHelpers.TestClock | undefined {
    return this.find("test_helpers.test_clock", this.find("customer", customer)?.test_clock);
  }

  /** The time for a customer's objects, which is its test clock's if it has one. */
  timeOf(customer: Reference | null | undefined): number {
    return this.testClockOf(customer)?.frozen_time ?? this.now;
  }

  emit(type: Stripe.Event.Type, object: ApiObject, before?: ApiObject): void {
    const accountTime = this.#account.now;
    this.#account.now = this.now;
    this.#account.emit(type, object, before);
    this.#account.now = accountTime;
  }

  add<Added extends ApiObject>(object: Added, type?: Stripe.Event.Type): Added {
    this.#account.objects.set(object.id, object);
    this.watched.add(object);
    if (type) this.emit(type, object);
    return object;
  }

  /** Changes an object in place. An `updated` event is sent only if something changed. */
  change<Changed extends ApiObject>(object: Changed, changes: Partial<Changed>, type?: Stripe.Event.Type): Changed {
    const before = structuredClone(object);
    Object.assign(object, changes);
    this.watched.add(object);
    if (!type) return object;
    if (!/\.(updated|refunded)$/.test(type)) this.emit(type, object);
    else if (!isDeepStrictEqual(before, object)) this.emit(type, object, before);
    return object;
  }

  remove(object: ApiObject, type?: Stripe.Event.Type): { id: string; object: Kind; deleted: true } {
    this.#account.objects.delete(object.id);
    this.watched.delete(object);
    if (type) this.emit(type, object);
    return { id: object.id, object: object.object, deleted: true };
  }
}

export const isDeleted = (object: ApiObject): boolean => (object as { deleted?: unknown }).deleted === true;
