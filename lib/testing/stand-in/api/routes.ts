import { Refusal } from "../state/refusal.ts";
import { catalogueEndpoints } from "./catalogue.ts";
import { checkoutEndpoints } from "./checkout.ts";
import { customerEndpoints } from "./customers.ts";
import type { Endpoint } from "./endpoint.ts";
import { invoiceItemEndpoints } from "./invoice-items.ts";
import { invoiceEndpoints } from "./invoices.ts";
import { paymentEndpoints } from "./payments.ts";
import { subscriptionEndpoints } from "./subscriptions.ts";
import { webhookEndpoints } from "./webhooks.ts";

const ROUTES = [
  ...catalogueEndpoints,
  ...checkoutEndpoints,
  ...customerEndpoints,
  ...invoiceEndpoints,
  ...invoiceItemEndpoints,
  ...paymentEndpoints,
  ...subscriptionEndpoints,
  ...webhookEndpoints,
].map((endpoint) => ({ endpoint, pattern: new RegExp(`^${endpoint.signature.replace(":id", "([^/]+)")}$`) }));

/** The first endpoint that matches, and the id in its path. */
export function findEndpoint(method: string, path: string): { endpoint: Endpoint; id: string } {
  for (const { endpoint, pattern } of ROUTES) {
    const match = pattern.exec(`${method} ${path}`);
    if (match) return { endpoint, id: decodeURIComponent(match[1] ?? "") };
  }
  throw new Refusal(404, `Unrecognized request URL (${method}: ${path}). The stand-in for Stripe does not serve it.`);
}
