// What an app may change about a customer. Each goes through projection, so it has the same events and guarantees.

import { randomBytes } from "node:crypto";
import { limitOf } from "../../billing/access/access.ts";
import type { LimitSettings } from "../../billing/access/holdings.ts";
import { own } from "../../billing/common/collections.ts";
import type { CustomerDetails } from "../../billing/customers/customer.ts";
import type { LimitBalance } from "../../billing/wire/wire.ts";
import type { Context } from "../../engine/ports.ts";
import { refOf } from "../../engine/store/keys.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { changeHoldings } from "../../pipeline/projection/holdings.ts";
import { refreshPayer } from "../../pipeline/projection/payer.ts";
import { refreshFirstGrants } from "../../pipeline/projection/refresh.ts";
import { commitRequest } from "../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../pipeline/projector/features.ts";
import { type CustomerRecord, customers, payers } from "../../pipeline/records/records.ts";

/** Without an id, a Stripe customer that has an owner keeps it, so that a made-up id takes nobody's access. */
export async function idForNewCustomer({ store }: Context, stripeCustomerId: string | undefined): Promise<string> {
  const owner = stripeCustomerId ? (await readRecord(store, payers, stripeCustomerId)).owner : null;
  return owner && owner.basis !== "stripe" ? owner.customerId : `cus_${randomBytes(12).toString("hex")}`;
}

/** Sets the details given. Naming a Stripe customer makes this customer its owner. */
export function saveCustomer(context: PipelineContext, id: string, details: CustomerDetails): Promise<CustomerRecord> {
  return commitRequest(context, async (commit) => {
    const customer = await commit.open(customers, id);
    customer.details = { ...customer.details, ...details };
    customer.mentioned = true;
    commit.stale.add(refOf("customer", id));
    if (details.stripeCustomerId) {
      const payer = await commit.open(payers, details.stripeCustomerId);
      const isMoving = payer.hasFollowers && payer.owner?.customerId !== id;
      payer.apiOwner = id;
      await refreshPayer(commit, details.stripeCustomerId);
      if (isMoving) await refreshFirstGrants(commit, details.stripeCustomerId);
    }
    return customer;
  }).then(({ result }) => result);
}

export function configureLimit(
  context: PipelineContext,
  customerId: string,
  key: string,
  settings: Partial<LimitSettings>,
): Promise<LimitBalance> {
  return commitRequest(context, async (commit) => {
    await changeHoldings(commit, customerId, (holdings) => {
      const limit = { purchased: 0, autoExpansionEnabled: false, ...own(holdings.limits, key), ...settings };
      return { ...holdings, limits: { ...holdings.limits, [key]: limit } };
    });
    return limitOf(commit.catalogue, (await commit.open(customers, customerId)).holdings, key, commit.now);
  }).then(({ result }) => result);
}

/** Sets, and never adds to, the credits carried over from another system, so an import can be run again. */
export function setOpeningCredits(
  context: PipelineContext,
  customerId: string,
  key: string,
  credits: number,
): Promise<CustomerRecord> {
  return commitRequest(context, async (commit) => {
    commit.cause = { ...commit.cause, quiet: true };
    await changeHoldings(commit, customerId, (holdings) => ({
      ...holdings,
      openingCredits: { ...holdings.openingCredits, [key]: credits },
    }));
    return commit.peek(customers, customerId);
  }).then(({ result }) => result);
}
