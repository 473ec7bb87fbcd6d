// Customers, and what each has bought.
import type { Customer, PurchaseSnapshot, SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import { invalidate, readThrough } from "./adapter.ts";
import type { ClientCore } from "./core.ts";
import type { GuapocadoClient, ListOptions } from "./types.ts";

type CustomersClient = Pick<GuapocadoClient, "customers" | "subscription" | "subscriptions" | "purchases" | "invoices">;

export function customersClient({ call, list, customerOf, adapter }: ClientCore): CustomersClient {
  const rows = async <Row>(field: string, scope?: ListOptions): Promise<Row[]> =>
    list(
      `GET /v1/${field}` as "GET /v1/customers/timeline",
      { customerId: customerOf(scope) },
      (page): Row[] => Object(page)[field],
      scope?.limit,
    );
  const subscriptions = (scope?: ListOptions): Promise<SubscriptionSnapshot[]> => rows("subscriptions", scope);
  const purchases = (scope?: ListOptions): Promise<PurchaseSnapshot[]> => rows("purchases", scope);

  return {
    customers: {
      async create(details = {}): Promise<Customer> {
        const customer = await call("POST /v1/customers", details, { repeatable: details.id !== undefined });
        if (details.stripeCustomerId) await invalidate(adapter, { customerId: customer.id });
        return customer;
      },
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
    invoices: { list: (scope) => rows("invoices", scope) },
  };
}
