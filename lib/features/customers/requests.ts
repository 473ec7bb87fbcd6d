// What an app may change about a customer. Each goes through projection, so it has the same events and guarantees.

import { randomBytes } from "node:crypto";
import { isRaiseInVain, limitOf, withLimitSettings } from "../../billing/access/access.ts";
import type { LimitSettings } from "../../billing/access/holdings.ts";
import type { CustomerDetails } from "../../billing/customers/customer.ts";
import type { LimitBalance } from "../../billing/wire/wire.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { refOf } from "../../engine/store/keys.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { changeHoldings } from "../../pipeline/projection/holdings.ts";
import { commitRequest } from "../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../pipeline/projector/features.ts";
import { type CustomerRecord, customers, payers } from "../../pipeline/records/records.ts";
import { assignPayer } from "./ownership.ts";

/** Without an id, a Stripe customer that has an owner keeps it, so that a made-up id takes nobody's access. */
export async function idForNewCustomer({ store }: Context, stripeCustomerId: string | undefined): Promise<string> {
  const owner = stripeCustomerId ? (await readRecord(store, payers, stripeCustomerId)).owner : null;
  return owner && owner.basis !== "stripe" ? owner.customerId : `cus_${randomBytes(12).toString("hex")}`;
}

/** Sets the details given. Naming a Stripe customer makes this customer its owner. */
export async function saveCustomer(
  context: PipelineContext,
  id: string,
  given: CustomerDetails,
): Promise<CustomerRecord> {
  const { commit } = await commitRequest(context, async (commit) => {
    const { details } = await commit.read(customers, id);
    await commit.update(customers, id, { details: { ...details, ...given }, mentioned: true });
    commit.stale.add(refOf(customers.kind, id));
    if (given.stripeCustomerId) await assignPayer(commit, given.stripeCustomerId, id);
  });
  return commit.peek(customers, id);
}

export async function configureLimit(
  context: PipelineContext,
  customerId: string,
  key: string,
  settings: Partial<LimitSettings>,
): Promise<LimitBalance> {
  const { commit } = await commitRequest(context, (commit) =>
    changeHoldings(commit, customerId, (holdings) => {
      if (isRaiseInVain(commit.catalogue, holdings, key, settings.purchased ?? 0, commit.now)) {
        const cause = "purchased was bought on top of a plan with expansion, and the customer has none now";
        throw new RefusedError("conflict", `${cause}. To give it to them all the same, set it to 0 first`);
      }
      return withLimitSettings(holdings, key, settings);
    }),
  );
  const { holdings } = await commit.peek(customers, customerId);
  return limitOf(commit.catalogue, holdings, key, commit.now);
}

/** Sets, and never adds to, the credits carried over from another system, so an import can be run again. */
export async function setOpeningCredits(
  context: PipelineContext,
  customerId: string,
  key: string,
  credits: number,
): Promise<CustomerRecord> {
  const { commit } = await commitRequest(context, (commit) => {
    commit.cause = { ...commit.cause, quiet: true };
    return changeHoldings(commit, customerId, (holdings) => ({
      ...holdings,
      openingCredits: { ...holdings.openingCredits, [key]: credits },
    }));
  });
  return commit.peek(customers, customerId);
}
