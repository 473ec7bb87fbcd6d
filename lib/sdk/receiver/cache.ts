// Answers of the API, kept until an event says that they changed, and never for longer than `maxAgeMs`.
//
// A miss hands out a ticket that names what was there. The answer is saved only over that same version, and counts
// only while the customer's epoch is the same, so an answer that was overtaken on its way is never served.
import type { SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import type {
  GuapAdapter,
  GuapAdapterOperation,
  GuapAdapterResult,
  GuapAdapterTrueUpEvent,
} from "../client/adapter.ts";
import { DAY_SECONDS, type Site, Slot } from "./slot.ts";

const MAX_ANSWER_LENGTH = 64 * 1024;
const KEY_OPERATIONS: readonly GuapAdapterOperation[] = ["has", "limit", "usage.balance"];

interface Question {
  operation: GuapAdapterOperation;
  customerId?: string;
  key?: string;
}

interface Answer {
  value: unknown;
  /** When it was known to be true. */
  at: number;
  until: number;
  epoch: string | null;
}

type Ticket = Pick<Answer, "at" | "epoch"> & { version: string | null };

const grants = (subscription: SubscriptionSnapshot | null | undefined): boolean =>
  ["active", "trialing", "past_due"].includes(subscription?.status ?? "");

export class Cache {
  readonly #site: Site;
  readonly #maxAgeMs: number;

  constructor(site: Site, maxAgeMs: number) {
    this.#site = site;
    this.#maxAgeMs = maxAgeMs;
  }

  #slot<Data>(...name: unknown[]): Slot<Data> {
    return new Slot(this.#site.store, name, Math.ceil(this.#maxAgeMs / 1000) + DAY_SECONDS);
  }

  #answer({ operation, customerId, key }: Question): Slot<Answer> {
    return this.#slot("answer", operation, customerId, key);
  }

  async #look<Value>(question: Question): Promise<GuapAdapterResult<Value>> {
    const at = this.#site.now();
    const [{ data, version }, epoch] = await Promise.all([
      this.#answer(question).read(),
      question.key === undefined ? null : this.#epochOf(question.customerId),
    ]);
    const isFresh = data?.epoch === epoch && at < Math.min(data.until, data.at + this.#maxAgeMs);
    if (isFresh) return { found: true, value: data.value as Value };
    return { found: false, ticket: { at, epoch, version } satisfies Ticket };
  }

  async #epochOf(customerId: string | undefined): Promise<string | null> {
    return (await this.#slot("epoch", customerId).read()).version;
  }

  async #fill(event: GuapAdapterTrueUpEvent): Promise<void> {
    if (!event.ticket || JSON.stringify(event.value).length > MAX_ANSWER_LENGTH) return;
    const { version, at, epoch } = event.ticket as Ticket;
    // No event marks the start of a meter's period.
    const resets = event.operation === "usage.balance" && event.value.resets;
    const until = resets ? Date.parse(resets) : at + this.#maxAgeMs;
    await this.#answer(event).replace(version, { value: event.value, at, until, epoch });
  }

  /** Drops a customer's features, limits and balances. */
  forgetAccess(customerId: string): Promise<void> {
    return this.#slot("epoch", customerId).write();
  }

  forgetPurchases(customerId: string): Promise<void> {
    return this.#answer({ operation: "purchases.list", customerId }).write();
  }

  async forgetKey(customerId: string, key: string): Promise<void> {
    await Promise.all(KEY_OPERATIONS.map((operation) => this.#answer({ operation, customerId, key }).write()));
  }

  async forgetCustomer(customerId: string): Promise<void> {
    const current = this.#answer({ operation: "subscription.current", customerId });
    await Promise.all([this.forgetAccess(customerId), this.forgetPurchases(customerId), current.write()]);
  }

  /**
   * A subscription that grants is the current one, unless another is known to grant. One that does not grant says
   * nothing of the customer's others, so then the API is asked.
   */
  async noteSubscription(subscription: SubscriptionSnapshot, changedAt: number): Promise<void> {
    const slot = this.#answer({ operation: "subscription.current", customerId: subscription.customerId });
    const { data, version } = await slot.read();
    const held = data?.value as SubscriptionSnapshot | null | undefined;
    const at = Math.min(changedAt, this.#site.now());
    // An emptied slot may have held another, and an answer newer than the event may know better.
    const isUncontested = data ? data.at <= at && (held?.id === subscription.id || !grants(held)) : version === null;
    const answer = { value: subscription, at, until: at + this.#maxAgeMs, epoch: null };
    if (!(grants(subscription) && isUncontested && (await slot.replace(version, answer)))) await slot.write();
  }

  adapter(onError: GuapAdapter["onError"]): GuapAdapter {
    return {
      has: (input) => this.#look({ ...input, operation: "has" }),
      limit: (input) => this.#look({ ...input, operation: "limit" }),
      usageBalance: (input) => this.#look({ ...input, operation: "usage.balance" }),
      currentSubscription: ({ customerId }) => this.#look({ customerId, operation: "subscription.current" }),
      purchases: ({ customerId }) => this.#look({ customerId, operation: "purchases.list" }),
      plans: () => this.#look({ operation: "plans.list" }),
      trueUp: (event) => this.#fill(event),
      invalidate: ({ customerId, key }) =>
        key === undefined ? this.forgetCustomer(customerId) : this.forgetKey(customerId, key),
      onError,
    };
  }
}
