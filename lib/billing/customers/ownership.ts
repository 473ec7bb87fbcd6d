// Whose a subscription or purchase is, and which of several pieces of evidence about a customer counts.
import type { Findings } from "../attention/concerns.ts";
import type { Identity } from "../catalogue/catalogue.ts";
import { compareText, own } from "../common/collections.ts";
import type { Contact, PayerState } from "../facts/facts.ts";
import { type History, latest } from "../facts/history.ts";
import type { Metadata } from "../wire/wire.ts";

export const MAX_CUSTOMER_ID_LENGTH = 200;

export interface Owner {
  customerId: string;
  /**
   * `assigned` is the app's word on this object, and `api` its word on the payer. `reference` is text that a buyer can
   * type, and `stripe` means that nothing names an app id.
   */
  basis: "assigned" | "api" | "metadata" | "reference" | "stripe";
  /** True when the evidence is on another object of the same payer. */
  inherited: boolean;
}

/** An object's standing with its owner. */
export interface Placement extends Owner {
  /** The Stripe object that is placed. */
  objectId: string;
  created: number;
  payerId: string | null;
  contact: Contact | null;
  /** Its payer is someone else, so it says nothing of who its owner is. */
  paidByOther?: true;
}

/** What `POST /v1/ownership` last said of an object, and when. Null undoes an earlier one. */
export interface Assignment {
  customerId: string | null;
  at: number;
}

/** All that an object and those tied to it say of whose it is. Metadata is in order of precedence. */
export interface Naming {
  assignments: readonly (Assignment | null | undefined)[];
  metadata: readonly (Metadata | undefined)[];
  reference: string | null;
}

type ObjectKind = "subscription" | "purchase" | "invoice";

export type PlacedObject = Pick<Placement, "objectId" | "created" | "payerId" | "contact">;

/** An object that names its owner. The earliest one speaks for its payer. */
export interface Claim {
  objectId: string;
  created: number;
  owner: Owner;
}

export type FiledClaim = Claim & { payerId: string };

export interface PayerFacts {
  history: History<PayerState> | null;
  apiOwner: string | null;
  firstClaim: Claim | null;
}

export const isCustomerId = (text: string | null | undefined): text is string =>
  !!text && [...text].length <= MAX_CUSTOMER_ID_LENGTH && !/\p{Surrogate}/u.test(text);

/** The owner that an object names itself. `metadata` is in order of precedence. */
export function namedOwner(
  identity: Identity,
  metadata: readonly (Metadata | undefined)[],
  reference: string | null = null,
): Owner | null {
  const named = metadata.flatMap((fields) => identity.metadataKeys.map((key) => own(fields, key))).find(isCustomerId);
  if (named) return { customerId: named, basis: "metadata", inherited: false };
  if (identity.clientReferenceId && isCustomerId(reference)) {
    return { customerId: reference, basis: "reference", inherited: false };
  }
  return null;
}

const unnamedOwner = (stripeId: string): Owner => ({ customerId: stripeId, basis: "stripe", inherited: false });

export function ownerOfPayer(identity: Identity, payerId: string, payer: PayerFacts): Owner {
  if (payer.apiOwner) return { customerId: payer.apiOwner, basis: "api", inherited: false };
  return (
    (payer.history && namedOwner(identity, [latest(payer.history).metadata])) ??
    (payer.firstClaim ? { ...payer.firstClaim.owner, inherited: true } : unnamedOwner(payerId))
  );
}

export const latestAssignment = (assignments: Naming["assignments"]): Assignment | undefined =>
  assignments.filter((assignment) => !!assignment).sort((a, b) => b.at - a.at)[0];

function assignedOwner({ assignments }: Naming): Owner | null {
  const customerId = latestAssignment(assignments)?.customerId;
  return customerId ? { customerId, basis: "assigned", inherited: false } : null;
}

/** An assignment to someone else takes back a reference, which was then a mistake. */
function claimedOwner(identity: Identity, naming: Naming): Owner | null {
  const named = namedOwner(identity, naming.metadata, naming.reference);
  const assigned = assignedOwner(naming);
  const isTakenBack = named?.basis === "reference" && assigned !== null && assigned.customerId !== named.customerId;
  return isTakenBack ? null : named;
}

export const namesOwner = (identity: Identity, naming: Naming): boolean =>
  (assignedOwner(naming) ?? claimedOwner(identity, naming)) !== null;

/** What an object says of whose its payer is. */
export function claimOf(identity: Identity, naming: Naming, object: Omit<PlacedObject, "contact">): FiledClaim | null {
  const owner = claimedOwner(identity, naming);
  const { payerId, objectId, created } = object;
  return owner && payerId ? { payerId, objectId, created, owner } : null;
}

/** Whose the app says that a payer is, on the payer or on its earliest object. */
export const ownerByApp = (payer: Owner | null): string | null =>
  payer?.basis === "api" || payer?.basis === "metadata" ? payer.customerId : null;

/** Text that a buyer can type never outranks the app's word. */
function ownerOfObject(identity: Identity, naming: Naming, payer: Owner | null, objectId: string): Owner {
  const named = namedOwner(identity, naming.metadata, naming.reference);
  const isPayerNamed = payer !== null && !payer.inherited && payer.basis !== "stripe";
  const isOverridden = named === null || (named.basis === "reference" && isPayerNamed);
  const unassigned = isOverridden && payer ? { ...payer, inherited: true } : (named ?? unnamedOwner(objectId));
  // An assignment that agrees with the evidence changes nothing.
  const assigned = assignedOwner(naming);
  return assigned && (assigned.customerId !== unassigned.customerId || unassigned.basis === "stripe")
    ? assigned
    : unassigned;
}

/**
 * Paying for a customer does not make the payer that customer. But one payer may hold the subscriptions of several,
 * as with one person's two workspaces, for as long as the app has not said whose the payer is.
 */
function isPaidByOther(owner: Owner, payer: Owner | null, kind: ObjectKind): boolean {
  if (payer === null || payer.customerId === owner.customerId) return false;
  if (owner.basis === "assigned" || kind !== "subscription") return true;
  return ownerByApp(payer) !== null && !(payer.inherited && owner.basis === "metadata");
}

export function placementWith(owner: Owner, object: PlacedObject, payer: Owner | null, kind: ObjectKind): Placement {
  const paidByOther = isPaidByOther(owner, payer, kind);
  return { ...owner, ...object, ...(paidByOther && { contact: null, paidByOther }) };
}

/** `payer` is the owner of the object's Stripe customer, or null for a guest. */
export const placementOf = (
  identity: Identity,
  naming: Naming,
  object: PlacedObject,
  payer: Owner | null,
  kind: ObjectKind,
): Placement => placementWith(ownerOfObject(identity, naming, payer, object.objectId), object, payer, kind);

export const earliestFirst = (a: Claim | Placement, b: Claim | Placement): number =>
  a.created - b.created || compareText(a.objectId, b.objectId);

const STRENGTH: Record<Owner["basis"], number> = { api: 2, assigned: 1, metadata: 1, stripe: 1, reference: 0 };

/** The app's latest word comes first. Failing that, the earliest reference does, so a later buyer replaces nothing. */
export function strongestFirst(a: Placement, b: Placement): number {
  return STRENGTH[b.basis] - STRENGTH[a.basis] || (a.basis === "reference" ? earliestFirst(a, b) : earliestFirst(b, a));
}

/** Whether a placement says which Stripe customer its owner is. */
export const linksPayer = ({ payerId, inherited, basis, paidByOther }: Placement): boolean =>
  payerId !== null && !inherited && !paidByOther && basis !== "stripe" && basis !== "assigned";

/** Its own metadata settles the owner of the others, whatever becomes of their payer. */
export const dependsOnPayer = ({ basis, inherited }: Owner): boolean => inherited || basis !== "metadata";

/** What needs a person in whose an object is, while it is paid for. */
export function ownerFindings(identity: Identity, naming: Naming, placement: Placement): Findings {
  const claimed = claimedOwner(identity, naming);
  return {
    no_app_id: placement.basis === "stripe",
    reference_overridden: claimed?.basis === "reference" && claimed.customerId !== placement.customerId,
  };
}
