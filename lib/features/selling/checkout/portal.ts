import type { StripeContext } from "../../../engine/ports.ts";
import { requireStripeCustomer } from "../common/own-customer.ts";
import { withStripe } from "../common/stripe-calls.ts";
import { checkRedirects } from "./redirects.ts";

export async function openPortal(
  context: StripeContext,
  customerId: string,
  returnUrl: string,
): Promise<{ url: string }> {
  checkRedirects(context.settings.catalogue, { returnUrl });
  const customer = await requireStripeCustomer(context.store, customerId);
  const { url } = await withStripe(context, "the portal", (stripe) =>
    stripe.billingPortal.sessions.create({ customer, return_url: returnUrl }),
  );
  return { url };
}
