import { sum } from "../../../lib/billing/common/collections.ts";
import { outcomeKey } from "../../../lib/engine/ledger.ts";
import { FEED_SORT_KEY } from "../../../lib/engine/store/store.ts";
import { type Delivery, deliveryKey } from "../../../lib/pipeline/delivery/deliveries.ts";
import { receivers } from "../../../lib/pipeline/delivery/receivers.ts";
import type { Spent } from "../callers.ts";
import type { Endpoint } from "../receivers.ts";
import type { Truth } from "./truth.ts";
import type { State } from "./views.ts";
import type { Witness } from "./witness.ts";

export const ONCE = "1: stored, with its effects once";
export const SAME_STATE = "2: the same state";
export const REACHES = "3: every change reaches each receiver";
export const SHOWN = "4: what is not understood is shown";
export const PAID_FOR = "5: customers get what they paid for, and no one else does";

export function checkLedger(witness: Witness, { history }: Truth) {
  const { store } = witness.cloud;
  const now = witness.cloud.observer.clock.now();
  const entryIds = store
    .items()
    .flatMap(({ sk, data }) => (sk === FEED_SORT_KEY && data.receivedAt <= now ? data.id : []));
  for (const id of new Set([...history.stripe.events.map((event) => event.id), ...entryIds])) {
    const { status, error } = store.item(outcomeKey(id))?.data ?? {};
    witness.expect(ONCE, `${id} (${error})`, status, history.oddEvents.get(id) ?? "completed");
  }
}

/**
 * A subscription that comes or goes ends the meter's period. A period that resumes is both closed and current, and a
 * refund may miss the period of its spend. So where a period has closed, the sum can only be bounded.
 */
export async function checkUsage(witness: Witness, state: State, spent: Map<string, Spent>) {
  for (const [id, { meter }] of state.customers) {
    const { least = 0, most = 0, refunded = 0 } = spent.get(id) ?? {};
    const { periods } = await witness.cloud.observe(`/v1/usage/api-calls/periods?all=true&limit=100&customerId=${id}`);
    const inAllPeriods = sum([meter, ...periods].map(({ consumed }) => consumed));
    // A subscription that changes owners takes along what was spent of it.
    const hasInherited = witness.events.some(
      ({ data }) => data.subscription?.customerId === id && data.previous && data.previous.customerId !== id,
    );
    const ownCeiling = periods.length ? most + refunded : most;
    const ceiling = hasInherited ? sum([...spent.values()].map((each) => each.most + each.refunded)) : ownCeiling;
    if (inAllPeriods < least || meter.consumed > ceiling || meter.overage > 0) {
      witness.violate(ONCE, `${id} spent ${least} to ${most}, but has ${JSON.stringify({ meter, periods })}`);
    }
    // A change of period or of owner is told by entitlements.updated.
    if (periods.length || hasInherited) continue;
    const told = witness.events.findLast(({ type, data }) => type === "usage.updated" && data.customerId === id);
    witness.expect(REACHES, `usage of ${id}`, told?.data.balance.consumed ?? 0, meter.consumed);
  }
}

/** Gives the deliveries that stand as failed. */
export function checkDeliveries(witness: Witness, endpoints: Endpoint[]) {
  const { store } = witness.cloud;
  const failed: (Delivery & { address: string })[] = [];
  for (const { address, events: filter, owedFrom, owedSince } of endpoints) {
    const enrolled = store.item(receivers.key)?.data.filter((receiver) => receiver.address === address) ?? [];
    witness.expect(REACHES, `receivers at ${address}`, enrolled.length, 1);
    for (const [place, { id, type, data }] of witness.events.entries()) {
      const name = `${address} ${id}`;
      const made = witness.attempts.get(name) ?? [];
      const delivery = (store.item(deliveryKey(enrolled[0]?.id, id))?.data ?? {}) as Delivery;
      const { status, attempts = [], tries, healUntil } = delivery;
      const isForIt = (witness.audiences.get(id) ?? enrolled[0]?.id) === enrolled[0]?.id;
      const isSubscribed = isForIt && (filter === "*" || filter.includes(type));
      if (!isSubscribed && made.length) witness.violate("only what was subscribed to", name);
      // This is also the one way in which a mail can be doubled.
      const unexcused = made.filter(({ finished, hasRival }) => finished && !hasRival);
      if (unexcused.length > attempts.length) witness.violate("no extra attempt", name);
      if (status === "failed") failed.push({ ...delivery, address });
      const hasEnded =
        (status === "delivered" && witness.accepted.has(name)) ||
        (status === "failed" && tries === (healUntil ? 1 : 5)) ||
        (status === "skipped" && ["dunning", "trial_ending"].includes(data.notice?.kind));
      const isOwed = isSubscribed && place >= owedFrom && witness.begunAt.get(id) >= owedSince;
      if ((isOwed || status) && !hasEnded) witness.violate(REACHES, `${name} is ${status ?? "missing"}`);
    }
  }
  return failed;
}
