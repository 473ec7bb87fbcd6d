// Answers of the API, kept until an event says that they changed, and never for longer than `maxAgeMs`.
//
// A miss hands out a ticket that names what was there. The answer is saved only over that same version, and counts
// only while the customer's epoch is the same, so an answer that was overtaken on its way is never served.
import type { UsageBalance } from "../../billing/wire/usage.ts";
import type {
  GuapAdapter,
  GuapAdapterOperation,
  GuapAdapterResult,
  GuapAdapterTrueUpEvent,
} from "../client/adapter.ts";
import { type Backend, DAY_SECONDS, Slot } from "./slot.ts";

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

/** A balance also changes with time alone: its period ends, a part of it expires, or a hold lapses. */
function balanceLastsUntil({ resets, parts, held }: UsageBalance): number {
  if (held > 0) return 0;
  const ends = [resets, ...parts.map(({ expiresAt }) => expiresAt)];
  return Math.min(...ends.map((end) => (end ? Date.parse(end) : Number.POSITIVE_INFINITY)));
}

export class Cache {
  readonly #backend: Backend;
  readonly #maxAgeMs: number;

  constructor(backend: Backend, maxAgeMs: number) {
    this.#backend = backend;
    this.#maxAgeMs = maxAgeMs;
  }

  #slot<Data>(...name: unknown[]): Slot<Data> {
    return new Slot(this.#backend.store, name, Math.ceil(this.#maxAgeMs / 1000) + DAY_SECONDS);
  }

  #answer({ operation, customerId, key }: Question): Slot<Answer> {
    return this.#slot("answer", operation, customerId, key);
  }

  async #look<Value>(question: Question): Promise<GuapAdapterResult<Value>> {
    const at = this.#backend.now();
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
    const changesAt = event.operation === "usage.balance" ? balanceLastsUntil(event.value) : Number.POSITIVE_INFINITY;
    const until = Math.min(changesAt, at + this.#maxAgeMs);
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
