// Watches a run: every commit, and every attempt as its receiver sees it. It checks what must hold at all times.
import { isDeepStrictEqual } from "node:util";
import type { DomainEvent } from "../../../lib/billing/wire/wire.ts";
import type { Emitted } from "../../../lib/engine/ledger.ts";
import type { Attempt } from "../../../lib/engine/ports.ts";
import type { Item } from "../../../lib/engine/store/store.ts";
import { type Delivery, deliveryKey } from "../../../lib/pipeline/delivery/deliveries.ts";
import type { Cloud } from "../world/cloud.ts";
import type { Invocation } from "../world/worker.ts";
import { accountOf, LISTS, listOf } from "./views.ts";

const RETRY_MS = [60_000, 120_000, 240_000, 480_000];

export interface Violation {
  rule: string;
  detail: string;
}

export const snapshotOf = ({ data }: DomainEvent) =>
  data.customer ?? data.subscription ?? data.purchase ?? data.invoice ?? data.dispute;

export const customerIdOf = (event: DomainEvent): string | null =>
  event.data.customer?.id ?? (snapshotOf(event) ?? event.data.notice ?? event.data).customerId;

export class Witness {
  readonly violations: Violation[] = [];
  /** In the order of their commits. */
  readonly events: DomainEvent[] = [];
  /** For each event id, when the projection that committed it began. */
  readonly begunAt = new Map<string, number>();
  /** For an event that is for one receiver only, the id of that receiver. */
  readonly audiences = new Map<string, string | undefined>();
  /** For each address and event id, the invocations that made an attempt. */
  readonly attempts = new Map<string, Invocation[]>();
  /** For each address and event id, that it was taken. */
  readonly accepted = new Set<string>();
  /** What an app holds that reads access again whenever it is told to. */
  readonly cachedAccess = new Map<string, object>();
  cloud!: Cloud;
  readonly #bodies = new Map<string, string>();
  readonly #lastTimes = new Map<string, number>();
  readonly #stamps = new Set<string>();

  violate = (rule: string, detail: string) => void this.violations.push({ rule, detail });

  expect(rule: string, about: string, actual: unknown, expected: unknown) {
    if (isDeepStrictEqual(actual, expected)) return;
    this.violate(rule, `${about}: ${JSON.stringify(actual)} should be ${JSON.stringify(expected)}`);
  }

  onChange = (item: Item, before: Item | undefined) => {
    if (item.pk.startsWith("delivery#")) this.#onDelivery(item.data as Delivery, before?.data as Delivery);
    if (item.sk !== "outcome") return;
    if (before) this.expect("an outcome's events never change", item.pk, item.data.emitted, before.data.emitted);
    else for (const emitted of item.data.emitted) this.#onEvent(emitted, item.data.at);
  };

  #onEvent({ event, receiverId }: Emitted, begunAt: number) {
    this.audiences.set(event.id, receiverId);
    this.begunAt.set(event.id, begunAt);
    this.events.push(event);
    const time = Date.parse(event.createdAt);
    const follows = (subject: string, gap: number, rule: string) => {
      if (time < (this.#lastTimes.get(subject) ?? 0) + gap) this.violate(rule, `${event.id} of ${subject}`);
      this.#lastTimes.set(subject, time);
    };
    const named = [customerIdOf(event), event.data.previous?.customerId].filter(Boolean);
    for (const stamp of new Set(named.map((customerId) => `${customerId} ${event.createdAt}`))) {
      if (this.#stamps.has(stamp)) this.violate("no two events of a customer share a createdAt", event.id);
      this.#stamps.add(stamp);
    }
    // It is ordered only among its own kind.
    if (event.type === "usage.updated")
      return follows(`usage ${event.data.customerId}`, 10_000, "usage is announced seldom");
    for (const subject of new Set([customerIdOf(event), snapshotOf(event)?.id])) {
      if (subject) follows(subject, 1, "createdAt increases");
    }
  }

  #onDelivery({ eventId, attempts, round }: Delivery, before: Delivery | undefined) {
    const earlier = before?.attempts ?? [];
    this.expect("the attempt log only grows", eventId, attempts.slice(0, earlier.length), earlier);
    const inRound = attempts.filter((attempt) => attempt.round === round);
    if (inRound.length > 5) this.violate("five attempts in a round", eventId);
    const [previous, last] = inRound.slice(-2);
    if (last && last.at < previous.at + previous.durationMs + RETRY_MS[inRound.length - 2]) {
      this.violate("no early attempt", `${eventId} was recorded early`);
    }
  }

  /** As a worker starts an attempt. Only a rival on its lane excuses one that is not due. */
  onAttempt({ receiver, event }: Attempt, invocation: Invocation, now: number) {
    const name = `${receiver.address} ${event.id}`;
    const earlier = this.attempts.get(name) ?? [];
    this.attempts.set(name, [...earlier, invocation]);
    const record = this.cloud.store.item(deliveryKey(receiver.id, event.id))?.data as Delivery | undefined;
    const isDue = !record || record.status === "pending" || (record.status === "retrying" && record.dueAt <= now);
    // A worker that gave up on a write cannot stop it from landing while the next one runs.
    const isExcused = invocation.hasRival || earlier.some(({ finished }) => !finished);
    if (!isDue && !isExcused) this.violate("no early attempt", `${name} while it was ${record.status}`);
  }

  /** As a body reaches a receiver, whatever it then answers. */
  async onArrival(body: string) {
    const event: DomainEvent = JSON.parse(body);
    const known = this.#bodies.get(event.id);
    this.#bodies.set(event.id, body);
    if (known) return this.expect("one id, the same bytes", event.id, body, known);
    const place = this.events.findIndex(({ id }) => id === event.id);
    this.expect("only what was committed is sent", event.id, event, this.events[place]);
    const [kind, snapshot] = [event.type.split(".")[0], snapshotOf(event)];
    const isSuperseded =
      snapshot && this.events.slice(place + 1).some((later) => snapshotOf(later)?.id === snapshot.id);
    if (isSuperseded || snapshot?.mergedInto) return;
    if (kind === "customer") {
      const { customer } = await accountOf(this.cloud, snapshot.id);
      this.expect("the API shows it first", event.id, customer, {
        ...snapshot,
        metadata: JSON.parse(snapshot.metadata),
      });
    } else if (LISTS[kind]) {
      const shown = (await listOf(this.cloud, LISTS[kind], snapshot.customerId)).find(({ id }) => id === snapshot.id);
      // A read shows a suspension on time even if its timer, and so its event, is late.
      const timeless = { suspended: null };
      this.expect("the API shows it first", event.id, { ...shown, ...timeless }, { ...snapshot, ...timeless });
    }
  }

  async refreshCache(customerId: string) {
    this.cachedAccess.set(customerId, (await accountOf(this.cloud, customerId)).access);
  }
}
