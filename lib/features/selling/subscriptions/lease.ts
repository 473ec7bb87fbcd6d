// A change of a subscription is several calls to Stripe, so one caller at a time makes them. A call that Stripe has not
// answered may still reach it and undo a later change, so for a while only a repeat of the same request may follow.

import { randomUUID } from "node:crypto";
import { fingerprint } from "../../../billing/common/digest.ts";
import { SECOND_MS } from "../../../billing/common/time.ts";
import type { Context } from "../../../engine/ports.ts";
import { BusyError } from "../../../engine/refusals.ts";
import { isTransient, retrying } from "../../../engine/retrying.ts";
import { expiryFrom } from "../../../engine/store/keys.ts";
import { getOne } from "../../../engine/store/reading.ts";
import type { Key } from "../../../engine/store/store.ts";
import { unaudited } from "../../audit/audited-store.ts";
import { isUnanswered } from "../common/stripe-calls.ts";

/** Longer than the API's function may run. */
const LEASE_MS = 30 * SECOND_MS;
const PAUSE_MS = 250;
const MAX_PAUSES = 20;

interface Lease {
  holder: string;
  /** A fingerprint of the holder's request. */
  purpose: string;
  until: number;
  /** Until then, only a request with the same purpose may take it. */
  reservedUntil: number;
}

interface Held {
  lease: Lease;
  version: number;
}

const leaseKey = (subscriptionId: string): Key => ({ pk: `lease#${subscriptionId}`, sk: "lease" });

function putLease({ store, clock }: Context, subscriptionId: string, lease: Lease, ifVersion: number): Promise<void> {
  const item = { ...leaseKey(subscriptionId), version: ifVersion + 1, data: lease, expiresAt: expiryFrom(clock.now()) };
  return unaudited(store).write([{ op: "put", ifVersion, item }]);
}

/** Null while it is another's. */
function tryToAcquire(context: Context, subscriptionId: string, holder: string, purpose: string): Promise<Held | null> {
  return retrying(context.clock, async () => {
    const { version = 0, data } = (await getOne<Lease>(context.store, leaseKey(subscriptionId))) ?? {};
    if (data?.holder === holder) return { lease: data, version };
    const now = context.clock.now();
    const { until = 0, reservedUntil = 0 } = data ?? {};
    if (now < until || (now < reservedUntil && data?.purpose !== purpose)) return null;
    const lease = { holder, purpose, until: now + LEASE_MS, reservedUntil };
    await putLease(context, subscriptionId, lease, version);
    return { lease, version: version + 1 };
  });
}

async function acquire(context: Context, subscriptionId: string, purpose: string): Promise<Held> {
  const holder = randomUUID();
  for (let pauses = 0; pauses < MAX_PAUSES; pauses++) {
    const held = await tryToAcquire(context, subscriptionId, holder, purpose);
    if (held) return held;
    await context.clock.sleep(PAUSE_MS);
  }
  throw new BusyError("Another change of this subscription is under way. Try again");
}

/** `request` is whatever tells a repeat of the caller's request from another. */
export async function withLease<Result>(
  context: Context,
  subscriptionId: string,
  request: object,
  work: () => Promise<Result>,
): Promise<Result> {
  const { lease, version } = await acquire(context, subscriptionId, fingerprint(request));
  let { reservedUntil } = lease;
  try {
    return await work();
  } catch (error) {
    if (isUnanswered(error)) reservedUntil = context.clock.now() + LEASE_MS;
    throw error;
  } finally {
    // A lease that cannot be given back runs out.
    await putLease(context, subscriptionId, { ...lease, until: 0, reservedUntil }, version).catch((error) => {
      if (!isTransient(error)) throw error;
    });
  }
}
