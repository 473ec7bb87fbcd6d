import { checkoutRoutes } from "./checkout.ts";
import { contractRoutes } from "./contracts.ts";
import { refundRoutes } from "./refunds.ts";
import { subscriptionRoutes } from "./subscriptions.ts";

export const sellingRoutes = [...checkoutRoutes, ...subscriptionRoutes, ...refundRoutes, ...contractRoutes];
