// Small items that list what belongs to a record, so that no record grows with its history. They live in the table
// and not in its index, because a list must show a change before its event is delivered.
import type { Concern, ConcernKind } from "../../billing/attention/concerns.ts";
import type { Claim, Placement } from "../../billing/customers/ownership.ts";
import { type Ref, refOf, sortable } from "../../engine/store/keys.ts";
import type { Key } from "../../engine/store/store.ts";

export interface Pointer {
  ref: Ref;
  /** In a customer's lists, except that of invoices. */
  placement?: Placement;
  /** In a customer's list of invoices: the record that the invoice follows. */
  parent?: Ref;
  /** In a payer's list of claims. */
  claim?: Claim;
}

/** A customer's lists. All that start with `EVIDENCE` can say who the customer is. */
export const EVIDENCE = "owns#";
export const LISTS = {
  subscriptions: `${EVIDENCE}subscription#`,
  purchases: `${EVIDENCE}purchase#`,
  otherSessions: `${EVIDENCE}session#`,
  payers: `${EVIDENCE}payer#`,
  invoices: "invoice#",
} as const;

export type List = (typeof LISTS)[keyof typeof LISTS];

export const listKey = (
  list: List,
  { customerId, created, objectId }: Pick<Placement, "customerId" | "created" | "objectId">,
): Key => ({
  pk: refOf("customer", customerId),
  sk: `${list}${sortable(created)}#${objectId}`,
});

export const CLAIMS = "claim#";

export const claimKey = (payerId: string, { objectId }: Claim): Key => ({
  pk: refOf("payer", payerId),
  sk: CLAIMS + objectId,
});

export const FOLLOWERS = "follower#";

export const followerKey = (parent: Ref, follower: Ref): Key => ({ pk: parent, sk: FOLLOWERS + follower });

export interface OpenConcern extends Concern {
  /** The Stripe object or event, or the delivery. */
  subjectId: string;
  since: number;
}

export const concernList = (kind: ConcernKind): string => `attention#${kind}`;

export const concernKey = (kind: ConcernKind, subjectId: string): Key => ({ pk: concernList(kind), sk: subjectId });
