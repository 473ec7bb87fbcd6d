// What an app may change about a customer. Each goes through projection, so it has the same events and guarantees.
import { randomBytes } from "node:crypto";
import { type LimitSettings, limitOf } from "../../billing/access/access.ts";
import type { CustomerDetails } from "../../billing/customers/customer.ts";
import { own } from "../../billing/common/collections.ts";
import type { LimitBalance } from "../../billing/wire/wire.ts";
import type { Context } from "../../engine/ports.ts";
import { commitRequest } from "../../pipeline/projector/commit.ts";
import { changeHoldings } from "../../pipeline/projection/customer.ts";
import { refreshPayer } from "../../pipeline/projection/payer.ts";
import { refreshFirstGrants } from "../../pipeline/projection/refresh.ts";
import { type CustomerRecord, customers, payers, readRecord } from "../../pipeline/records/records.ts";

/** Without an id, a Stripe customer that has an owner keeps it, so that a made-up id takes nobody's access. */
export async function idForNewCustomer({ store }: Context, stripeCustomerId: string | undefined): Promise<string> {
  const owner = stripeCustomerId ? (await readRecord(store, payers, stripeCustomerId)).owner : null;
  return owner && owner.basis !== "stripe" ? owner.customerId : `cus_${randomBytes(12).toString("hex")}`;
}

/** Sets the details given. Naming a Stripe customer makes this customer its owner. */
export function saveCustomer(context: Context, id: string, details: CustomerDetails): Promise<CustomerRecord> {
  return commitRequest(context, async (unit) => {
    const customer = await unit.open(customers, id);
    customer.details = { ...customer.details, ...details };
    customer.mentioned = true;
    unit.markStale(id, { identity: true });
    if (details.stripeCustomerId) {
      const payer = await unit.open(payers, details.stripeCustomerId);
      const isMoving = payer.hasFollowers && payer.owner?.customerId !== id;
      payer.apiOwner = id;
      await refreshPayer(unit, details.stripeCustomerId);
      if (isMoving) await refreshFirstGrants(unit, details.stripeCustomerId);
    }
    return customer;
  });
}

export function configureLimit(
  context: Context,
  customerId: string,
  key: string,
  settings: Partial<LimitSettings>,
): Promise<LimitBalance> {
  return commitRequest(context, async (unit) => {
    await changeHoldings(unit, customerId, (holdings) => {
      const limit = { purchased: 0, autoExpansionEnabled: false, ...own(holdings.limits, key), ...settings };
      return { ...holdings, limits: { ...holdings.limits, [key]: limit } };
    });
    return limitOf(unit.catalogue, (await unit.open(customers, customerId)).holdings, key);
  });
}

/** Sets, and never adds to, the credits carried over from another system, so an import can be run again. */
export function setOpeningCredits(
  context: Context,
  customerId: string,
  key: string,
  credits: number,
): Promise<CustomerRecord> {
  return commitRequest(context, async (unit) => {
    unit.cause = { ...unit.cause, quiet: true };
    await changeHoldings(unit, customerId, (holdings) => ({
      ...holdings,
      openingCredits: { ...holdings.openingCredits, [key]: credits },
    }));
    return unit.peek(customers, customerId);
  });
}
