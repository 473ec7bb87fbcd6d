// The client's methods for selling, as an app sees them.
import type {
  ChangeTiming,
  CheckoutRequest,
  Contract,
  ContractInput,
  Plan,
  PlanChangeInput,
  PlanChangePreview,
  PlanChangeResult,
  Refund,
  RefundInput,
} from "../../billing/wire/selling.ts";
import type { SubscriptionSnapshot } from "../../billing/wire/wire.ts";

interface OfCustomer {
  /** The default is the client's own. */
  customerId?: string;
}

export type CheckoutInput<Product = string> = OfCustomer &
  Omit<CheckoutRequest, "productKey"> &
  ({ productKey: Product; planKey?: Product } | { productKey?: Product; planKey: Product });

export type PlanChangeOptions = OfCustomer & Omit<PlanChangeInput, "planKey">;

export type SubscriptionChange = SubscriptionSnapshot & PlanChangeResult;

export interface SubscriptionOptions extends OfCustomer {
  /** billhook's id or Stripe's. The default is the customer's current subscription. */
  subscriptionId?: string;
}

export interface CancelOptions extends SubscriptionOptions {
  /** The default is `period_end`. */
  when?: ChangeTiming;
}

export interface SubscriptionSelling<Product = string> {
  /** What costs more applies now, once it is paid. What costs less waits for the period's end. */
  change(planKey: Product, options?: PlanChangeOptions): Promise<SubscriptionChange>;
  preview(planKey: Product, options?: PlanChangeOptions): Promise<PlanChangePreview>;
  cancel(options?: CancelOptions): Promise<SubscriptionSnapshot>;
  /** Withdraws a cancellation, and brings back the change that waited before it. */
  resume(options?: SubscriptionOptions): Promise<SubscriptionSnapshot>;
  /** Ends it now, and by default refunds its unused time. */
  refund(subscriptionId: string, input: RefundInput): Promise<Refund>;
}

export interface PurchaseSelling {
  /** In full by default. `prorated` refunds the share that is unspent. */
  refund(purchaseId: string, input: RefundInput): Promise<Refund>;
}

export interface SellingClient<Product = string> {
  plans: { list(): Promise<Plan[]> };
  checkout: { create(session: CheckoutInput<Product>): Promise<{ url: string }> };
  portal: { create(session: OfCustomer & { returnUrl: string }): Promise<{ url: string }> };
  subscription: SubscriptionSelling<Product>;
  purchases: PurchaseSelling;
  contracts: {
    /** Null if the customer has none. */
    get(options?: OfCustomer): Promise<Contract | null>;
    /** Replaces the whole contract. */
    set(terms: ContractInput, options?: OfCustomer): Promise<Contract>;
    delete(options?: OfCustomer): Promise<{ deleted: boolean }>;
  };
}
