// Who a customer is, from what the app and Stripe have said.
import { canonical } from "../common/digest.ts";
import type { Contact, PayerState } from "../facts/facts.ts";
import type { CustomerSnapshot } from "../wire/wire.ts";
import type { Placement } from "./ownership.ts";

/** What the app has set through the API. It outranks whatever Stripe says. */
export interface CustomerDetails {
  name?: string | null;
  email?: string | null;
  stripeCustomerId?: string;
  metadata?: Record<string, unknown>;
}

export interface CustomerFacts {
  details: CustomerDetails;
  /** The Stripe customer in its details has since been given to someone else, or to no one. */
  isUnlinked?: boolean;
  /** The strongest evidence of its Stripe customer. */
  link: Placement | null;
  /** The strongest placement that has a name or an email. */
  contact: Placement | null;
  /** Its id is that of a Stripe customer, for want of an app id. */
  isPayer: boolean;
  /** What Stripe says of its Stripe customer. */
  profile: PayerState | null;
}

const linkedByApi = ({ details, isUnlinked }: CustomerFacts): string | undefined =>
  isUnlinked ? undefined : details.stripeCustomerId;

export const stripeCustomerOf = (id: string, customer: CustomerFacts): string | null =>
  linkedByApi(customer) ?? customer.link?.payerId ?? (customer.isPayer ? id : null);

const restsOnReference = (customer: CustomerFacts): boolean =>
  !linkedByApi(customer) && customer.link?.basis === "reference";

/** What is left of who a customer is, once they are erased. */
export function erasedIdentity({
  details,
  profile,
}: CustomerFacts): Pick<CustomerFacts, "details" | "profile" | "contact"> {
  const { stripeCustomerId } = details;
  return {
    details: stripeCustomerId ? { stripeCustomerId } : {},
    profile: profile && { ...profile, contact: null, metadata: {} },
    contact: null,
  };
}

/** The Stripe customer to open a checkout with. Any buyer can type a reference, so such a link does not count. */
export function trustedStripeCustomer(id: string, customer: CustomerFacts): string | null {
  return restsOnReference(customer) || customer.profile?.deleted ? null : stripeCustomerOf(id, customer);
}

function firstKnown(contacts: (Partial<Contact> | null | undefined | false)[]): Contact {
  const field = (name: keyof Contact): string | null =>
    contacts.map((contact) => (contact ? contact[name] : null)).find(Boolean) || null;
  return { name: field("name"), email: field("email") };
}

/** Where mail about any of the customer's payments may go. */
export function trustedContact(customer: CustomerFacts): Contact {
  const { details, profile, contact } = customer;
  return firstKnown([
    details,
    !restsOnReference(customer) && profile?.contact,
    contact?.basis !== "reference" && contact?.contact,
  ]);
}

export function describeCustomer(
  id: string,
  customer: CustomerFacts,
): Omit<CustomerSnapshot, "createdAt" | "updatedAt"> {
  const { details, profile, contact } = customer;
  const stripeCustomerId = stripeCustomerOf(id, customer);
  return {
    id,
    stripeCustomerId,
    stripeCustomerVerified: stripeCustomerId !== null && !restsOnReference(customer),
    stripeCustomerDeleted: profile?.deleted ?? false,
    ...firstKnown([trustedContact(customer), profile?.contact, contact?.contact]),
    metadata: canonical(details.metadata ?? profile?.metadata ?? {}),
  };
}
