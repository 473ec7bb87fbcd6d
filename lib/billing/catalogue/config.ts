// `billing.config.ts` as users write it. `config/parse.ts` turns it into a `Catalogue`.

import type { EventFilter, NoticeKind } from "../wire/wire.ts";
import type { DestinationKind } from "./destinations.ts";

/** Your own notes. billhook keeps them and acts on none. */
export type ConfigMetadata = Readonly<Record<string, unknown>>;

export interface EntitlementDefinition {
  readonly type: "feature" | "meter" | "limit";
  /** Meters only. Without it the allowance never resets. */
  readonly reset?: "monthly" | "weekly" | "daily";
  /** Meters only: the percentages of a period's allowance at which `usage.threshold_reached` is sent. */
  readonly alerts?: readonly number[];
  readonly metadata?: ConfigMetadata;
}

export interface UnitPrice {
  readonly allowed: boolean;
  readonly unit: number;
  readonly amount: number;
  readonly currency: string;
}

export interface Allowance {
  /** Only a plan's meter can be unlimited. */
  readonly included: number | "unlimited";
  /** With `max`, a period takes no more overage than that. */
  readonly overage?: UnitPrice & { readonly max?: number };
  readonly expansion?: UnitPrice;
  /** Meters only: what periods leave unspent is kept, up to `max`. */
  readonly rollover?: { readonly max: number };
  /** What is included in place of `included`, during a trial. */
  readonly trial?: { readonly included: number | "unlimited" };
  /** On a `per_seat` product, false keeps this entitlement from being multiplied by the quantity. */
  readonly perSeat?: boolean;
}

export interface Pricing {
  readonly mode?: "recurring" | "one_time" | "custom";
  readonly type?: "flat" | "per_seat" | "usage";
  /** In the currency's smallest unit. */
  readonly amount?: number;
  /** Beside a monthly price: what a year costs. */
  readonly yearlyAmount?: number;
  readonly currency?: string;
  readonly frequency?: "month" | "year";
  readonly interval?: "month" | "year";
  readonly contact?: string;
}

export interface Product {
  readonly key: string;
  readonly name?: string;
  readonly description?: string;
  /** `/v1/plans` leaves it out. It can still be sold by its key. */
  readonly hidden?: boolean;
  readonly metadata?: ConfigMetadata;
  readonly pricing?: Pricing;
  /** The trial that checkout gives a customer who has never had one. */
  readonly trialDays?: number;
  /** Stripe's tax code, such as `txcd_10103001`. Managed Payments needs one. */
  readonly taxCode?: string;
  /** It adds to a plan or to the default product, and displaces neither. */
  readonly addOn?: boolean;
  /** For a `one_time` product: what it grants ends this long after its payment. */
  readonly expiresAfterDays?: number;
  readonly stripe?: {
    readonly prices?: readonly string[];
    readonly lookupKeys?: readonly string[];
    readonly products?: readonly string[];
    readonly paymentLinks?: readonly string[];
  };
  readonly entitlements: Readonly<Record<string, boolean | Allowance>>;
}

export interface Forwarding {
  readonly key: string;
  readonly url?: string;
  readonly path?: string;
  readonly events?: EventFilter;
  readonly description?: string;
  readonly integration?: string;
  readonly autoRegister?: boolean;
}

/** What `billhook dev` knows of a destination. The construct gives the function or the bus, under the same key. */
export interface DestinationConfig {
  readonly kind: DestinationKind;
  readonly events?: EventFilter;
  /** Functions only: the module that exports `handler`, relative to the config. Without it `dev` only logs. */
  readonly handler?: string;
}

export interface MailTemplate {
  readonly subject?: string;
  readonly text?: string;
  /** Without it, the HTML is made from the text. */
  readonly html?: string;
}

export interface MailSettings {
  /** `billing@example.com` or `Example <billing@example.com>`, verified in SES. */
  readonly from: string;
  readonly replyTo?: string;
  readonly templates?: Readonly<Partial<Record<NoticeKind, MailTemplate>>>;
}

export interface Notices {
  readonly email?: MailSettings;
}

/** All are off by default. A checkout can override `allowPromotionCodes`, `automaticTax` and `trialWithoutCard`. */
export interface CheckoutConfig {
  readonly allowedRedirectHosts?: readonly string[];
  readonly allowPromotionCodes?: boolean;
  readonly automaticTax?: boolean;
  /** A trial starts with no payment method, and is cancelled if it ends with none. */
  readonly trialWithoutCard?: boolean;
  /** Stripe sells as the merchant of record. */
  readonly managedPayments?: boolean;
}

export interface BillingConfig {
  readonly entitlements: Readonly<Record<string, EntitlementDefinition>>;
  readonly products: readonly Product[];
  readonly defaultProduct?: string;
  readonly identity?: { readonly metadataKeys?: readonly string[]; readonly clientReferenceId?: boolean };
  readonly access?: {
    /** How long a `past_due` subscription keeps granting. The default is 30. */
    readonly graceDays?: number;
    /** Whether a subscription keeps granting while its collection is paused. The default is true. */
    readonly whilePaused?: boolean;
  };
  readonly webhooks?: {
    readonly baseUrl?: string;
    readonly devTunnel?: boolean;
    readonly forwarding?: readonly Forwarding[];
  };
  readonly delivery?: {
    readonly retrySeconds?: readonly number[];
    /** Tries failed deliveries again by itself, for about six days. The default is true. */
    readonly autoReplay?: boolean;
  };
  readonly checkout?: CheckoutConfig;
  /** With `overage`, billhook invoices each period that closes with overage. */
  readonly billing?: { readonly overage?: boolean };
  readonly destinations?: Readonly<Record<string, DestinationConfig>>;
  readonly notices?: Notices;
  readonly metadata?: ConfigMetadata;
  readonly $schema?: string;
  readonly version?: number | string;
  readonly generate?: unknown;
}
