// Customers, and what each has bought.

import type { Customer, Ownership, PurchaseSnapshot, SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import { invalidate, readThrough } from "./adapter.ts";
import type { ClientCore } from "./core.ts";
import { REPEATABLE } from "./request.ts";
import type { GuapocadoClient, ListOptions } from "./types.ts";

type CustomersClient = Pick<GuapocadoClient, "customers" | "ownership" | "subscriptions" | "invoices"> & {
  subscription: Pick<GuapocadoClient["subscription"], "current">;
  purchases: Pick<GuapocadoClient["purchases"], "list">;
};

export function customersClient({ call, list, customerOf, changing, adapter }: ClientCore): CustomersClient {
  const subscriptions = async (scope?: ListOptions): Promise<SubscriptionSnapshot[]> =>
    list("GET /v1/subscriptions", { customerId: customerOf(scope) }, (page) => page.subscriptions, scope?.limit);
  const purchases = async (scope?: ListOptions): Promise<PurchaseSnapshot[]> =>
    list("GET /v1/purchases", { customerId: customerOf(scope) }, (page) => page.purchases, scope?.limit);

  async function setOwner(stripeId: string, customerId: string | null): Promise<Ownership> {
    const ownership = await call("POST /v1/ownership", { stripeId, customerId }, REPEATABLE);
    if (ownership.previousCustomerId) await invalidate(adapter, { customerId: ownership.previousCustomerId });
    return ownership;
  }

  return {
    customers: {
      async create(details = {}): Promise<Customer> {
        const customer = await call("POST /v1/customers", details, { repeatable: details.id !== undefined });
        if (details.stripeCustomerId) await invalidate(adapter, { customerId: customer.id });
        return customer;
      },
      list: (filter = {}) => call("GET /v1/customers", filter),
    },
    subscription: {
      async current(scope): Promise<SubscriptionSnapshot | null> {
        const customerId = customerOf(scope);
        return readThrough(
          adapter,
          { operation: "subscription.current", customerId },
          () => adapter.currentSubscription?.({ customerId }),
          async () => (await subscriptions({ customerId, limit: 1 }))[0] ?? null,
        );
      },
    },
    subscriptions: { list: subscriptions },
    purchases: {
      async list(scope): Promise<PurchaseSnapshot[]> {
        const customerId = customerOf(scope);
        if (scope?.limit !== undefined) return purchases(scope);
        return readThrough(
          adapter,
          { operation: "purchases.list", customerId },
          () => adapter.purchases?.({ customerId }),
          () => purchases(scope),
        );
      },
    },
    invoices: {
      list: async (scope) =>
        list("GET /v1/invoices", { customerId: customerOf(scope) }, (page) => page.invoices, scope?.limit),
    },
    ownership: {
      async assign(stripeId, scope): Promise<Ownership> {
        const customerId = customerOf(scope);
        return changing({ customerId }, setOwner(stripeId, customerId));
      },
      async undo(stripeId): Promise<Ownership> {
        const ownership = await setOwner(stripeId, null);
        if (ownership.customerId) await invalidate(adapter, { customerId: ownership.customerId });
        return ownership;
      },
    },
  };
}
