// Words that the CLI and the console share. It imports only types, so that a browser can load it.

import type { Count } from "../../engine/store/bounded.ts";
import type { AttemptView } from "../receivers/views.ts";
import type { EntitlementSource, EntitlementView } from "./views.ts";

export const numberText = (value: number): string => value.toLocaleString("en-US");

export const countText = ({ count, capped }: Count): string => `${numberText(count)}${capped ? "+" : ""}`;

export const deliveriesText = (count: Count): string =>
  `${countText(count)} ${count.count === 1 ? "delivery" : "deliveries"}`;

export const resultText = ({ error, statusCode }: AttemptView): string =>
  error ?? (statusCode ? `HTTP ${statusCode}` : "Accepted");

export function valueText({ value, consumed }: EntitlementView): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  return consumed === null ? numberText(value) : `${numberText(value)} left, ${numberText(consumed)} used`;
}

export function sourceText({ kind, productKey, stripeId, amount }: EntitlementSource): string {
  const origin = {
    subscription: `${productKey} (${stripeId})`,
    default: `${productKey}, the default product`,
    purchase: stripeId ? `${productKey} (${stripeId})` : "earlier purchases",
    opening_credits: "an opening balance",
    spent_elsewhere: "spending that moved with a purchase",
    setting: "the app's purchased setting",
  }[kind];
  return amount === null ? `from ${origin}` : `${numberText(amount)} from ${origin}`;
}
