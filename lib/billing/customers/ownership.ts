// Whose a subscription or purchase is, and which of several pieces of evidence about a customer counts.
import type { Identity } from "../catalogue/catalogue.ts";
import { compareText, own } from "../common/collections.ts";
import type { Contact, PayerState } from "../facts/facts.ts";
import { type History, latest } from "../facts/history.ts";
import type { Metadata } from "../wire/wire.ts";

export const MAX_CUSTOMER_ID_LENGTH = 200;

export interface Owner {
  customerId: string;
  /** `reference` is text that a buyer can type, and `stripe` means that nothing names an app id. */
  basis: "api" | "metadata" | "reference" | "stripe";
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
}

/** A subscription or session that names its owner. The earliest one speaks for its payer. */
export interface Claim {
  objectId: string;
  created: number;
  owner: Owner;
}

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

export const unnamedOwner = (stripeId: string): Owner => ({ customerId: stripeId, basis: "stripe", inherited: false });

export function ownerOfPayer(identity: Identity, payerId: string, payer: PayerFacts): Owner {
  if (payer.apiOwner) return { customerId: payer.apiOwner, basis: "api", inherited: false };
  return (
    (payer.history && namedOwner(identity, [latest(payer.history).metadata])) ??
    (payer.firstClaim ? { ...payer.firstClaim.owner, inherited: true } : unnamedOwner(payerId))
  );
}

export const earliestFirst = (a: Claim | Placement, b: Claim | Placement): number =>
  a.created - b.created || compareText(a.objectId, b.objectId);

/** The app's latest word comes first. Failing that, the earliest reference does, so a later buyer replaces nothing. */
export function strongestFirst(a: Placement, b: Placement): number {
  const typed = Number(a.basis === "reference") - Number(b.basis === "reference");
  return typed || (a.basis === "reference" ? earliestFirst(a, b) : earliestFirst(b, a));
}

/** Whether a placement says which Stripe customer its owner is. */
export const linksPayer = ({ payerId, inherited, basis }: Placement): boolean =>
  payerId !== null && !inherited && (basis === "metadata" || basis === "reference");
