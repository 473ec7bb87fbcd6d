// A change of a subscription is several calls to Stripe, so one caller at a time makes them.

import { randomUUID } from "node:crypto";
import { SECOND_MS } from "../../../billing/common/time.ts";
import type { Context } from "../../../engine/ports.ts";
import { BusyError } from "../../../engine/refusals.ts";
import { isTransient, retrying } from "../../../engine/retrying.ts";
import { expiryFrom } from "../../../engine/store/keys.ts";
import { getOne } from "../../../engine/store/reading.ts";
import type { Put } from "../../../engine/store/store.ts";
import { unaudited } from "../../audit/audited-store.ts";

/** Longer than the API's function may run. */
const LEASE_MS = 30 * SECOND_MS;
const PAUSE_MS = 250;
const MAX_PAUSES = 20;

interface Lease {
  holder: string;
  until: number;
}

const leaseKey = (subscriptionId: string): { pk: string; sk: string } => ({
  pk: `lease#${subscriptionId}`,
  sk: "lease",
});

const putLease = (subscriptionId: string, lease: Lease, ifVersion: number, now: number): Put => ({
  op: "put",
  ifVersion,
  item: { ...leaseKey(subscriptionId), version: ifVersion + 1, data: lease, expiresAt: expiryFrom(now) },
});

/** The lease's version, or null while another holds it. */
function tryToAcquire({ store, clock }: Context, subscriptionId: string, holder: string): Promise<number | null> {
  return retrying(clock, async () => {
    const { version = 0, data } = (await getOne<Lease>(store, leaseKey(subscriptionId))) ?? {};
    const now = clock.now();
    if (data?.holder === holder) return version;
    if (data && now < data.until) return null;
    await unaudited(store).write([putLease(subscriptionId, { holder, until: now + LEASE_MS }, version, now)]);
    return version + 1;
  });
}

async function acquire(context: Context, subscriptionId: string, holder: string): Promise<number> {
  for (let pauses = 0; pauses < MAX_PAUSES; pauses++) {
    const version = await tryToAcquire(context, subscriptionId, holder);
    if (version !== null) return version;
    await context.clock.sleep(PAUSE_MS);
  }
  throw new BusyError("Another change of this subscription is under way. Try again");
}

export async function withLease<Result>(
  context: Context,
  subscriptionId: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const holder = randomUUID();
  const version = await acquire(context, subscriptionId, holder);
  try {
    return await work();
  } finally {
    const release = putLease(subscriptionId, { holder, until: 0 }, version, context.clock.now());
    // A lease that cannot be given back runs out.
    await unaudited(context.store)
      .write([release])
      .catch((error) => {
        if (!isTransient(error)) throw error;
      });
  }
}
