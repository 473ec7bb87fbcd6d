// Whom a notice is mailed to.
import { type CustomerFacts, trustedContact } from "../customers/customer.ts";
import type { Placement } from "../customers/ownership.ts";
import type { Contact } from "../facts/facts.ts";
import { parseAddress } from "./address.ts";

export interface Recipient {
  name: string | null;
  email: string;
}

/**
 * `payer` is what the payment itself says of who made it, best first. The app's address outranks that, unless only a
 * reference ties the payment to the customer: then the buyer may be a stranger, and gets their own mail. A name comes
 * only with its address, so that such a buyer learns nothing of the customer. Whoever pays for another gets the mail too.
 */
export function recipientOf(
  customer: CustomerFacts,
  { basis, paidByOther }: Partial<Pick<Placement, "basis" | "paidByOther">>,
  payer: readonly (Contact | null | undefined)[],
): Recipient | null {
  const trusted = paidByOther ? null : trustedContact(customer);
  const isAppFirst = basis !== "reference" && customer.details.email;
  for (const contact of [isAppFirst ? trusted : null, ...payer, trusted]) {
    const email = contact?.email && parseAddress(contact.email);
    if (email) return { name: contact.name, email };
  }
  return null;
}
