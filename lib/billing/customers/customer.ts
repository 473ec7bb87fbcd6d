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
  /** The strongest evidence of its Stripe customer. */
  link: Placement | null;
  /** The strongest placement that has a name or an email. */
  contact: Placement | null;
  /** Its id is that of a Stripe customer, for want of an app id. */
  isPayer: boolean;
  /** What Stripe says of its Stripe customer. */
  profile: PayerState | null;
}

export const stripeCustomerOf = (id: string, { details, link, isPayer }: CustomerFacts): string | null =>
  details.stripeCustomerId ?? link?.payerId ?? (isPayer ? id : null);

const restsOnReference = ({ details, link }: CustomerFacts): boolean =>
  !details.stripeCustomerId && link?.basis === "reference";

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
  return {
    id,
    stripeCustomerId: stripeCustomerOf(id, customer),
    stripeCustomerDeleted: profile?.deleted ?? false,
    ...firstKnown([trustedContact(customer), profile?.contact, contact?.contact]),
    metadata: canonical(details.metadata ?? profile?.metadata ?? {}),
  };
}
