// How the CLI and the console put an entitlement into words. A browser can load it.
import type { BalancePart, CustomerGrant, UsageBalance } from "../../billing/wire/usage.ts";
import type { EntitlementSource, EntitlementView } from "./views.ts";
import { numberText } from "./wording.ts";

export function valueText({ value, balance }: EntitlementView): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  if (value >= Number.MAX_SAFE_INTEGER) return "unlimited";
  return balance ? `${numberText(value)} left` : numberText(value);
}

function originText({ kind, productKey, stripeId, id }: EntitlementSource): string {
  switch (kind) {
    case "subscription":
      return `${productKey} (${stripeId})`;
    case "default":
      return `${productKey}, the default product`;
    case "purchase":
      return stripeId ? `${productKey} (${stripeId})` : (id ?? "earlier purchases");
    case "grant":
      return id ? `a grant${productKey ? ` of ${productKey}` : ""} (${id})` : "earlier grants";
    case "contract":
      return productKey ? `${productKey}, under their contract` : "their contract";
    case "opening_credits":
      return "an opening balance";
    case "spent_elsewhere":
      return "spending that moved with a purchase";
    case "setting":
      return "the app's purchased setting";
  }
}

export const sourceText = (source: EntitlementSource): string =>
  `${source.amount === null ? "" : `${numberText(source.amount)} `}from ${originText(source)}`;

export const grantText = ({ key, amount, productKey }: CustomerGrant): string =>
  amount === null ? String(productKey ?? key) : `${numberText(amount)} ${key}`;

export interface ExplainedPart extends BalancePart {
  label: string;
  /** What it is made of, when that is several things. */
  details: string[];
}

const isLastingCredit = ({ kind, productKey, expiresAt }: EntitlementSource): boolean =>
  kind === "opening_credits" ||
  kind === "spent_elsewhere" ||
  (!expiresAt && (kind === "purchase" || (kind === "grant" && !productKey)));

function labelOf({ source, id }: BalancePart, sources: EntitlementSource[]): string {
  const givers = sources.filter((each) => (id === null ? each.kind === source : [each.id, each.stripeId].includes(id)));
  const origin = givers.map(originText).join(" and ") || (id ?? source);
  switch (source) {
    case "credits":
      return "Credits that never end";
    case "rollover":
      return "Rolled over from earlier periods";
    case "pack":
    case "grant":
      return `From ${origin}`;
    case "subscription":
    case "default":
    case "contract":
      return `Allowance of ${origin}`;
  }
}

export const explainParts = ({ sources }: EntitlementView, { parts }: UsageBalance): ExplainedPart[] =>
  parts.map((part) => ({
    ...part,
    label: labelOf(part, sources),
    details: part.source === "credits" ? sources.filter(isLastingCredit).map(sourceText) : [],
  }));

/** What the parts do not show. */
export function balanceNotes(
  { consumed, held, debt, overage, unlimited }: UsageBalance,
  meter: EntitlementView,
): string[] {
  const unlimitedSources = meter.sources.filter(({ amount }) => amount === null);
  return [
    unlimited && `It is unlimited, ${unlimitedSources.map(sourceText).join(" and ")}.`,
    `${numberText(consumed)} used in this period.`,
    held > 0 && `${numberText(held)} held for work under way.`,
    overage > 0 && `${numberText(overage)} of overage.`,
    debt > 0 && `${numberText(debt)} owed, which the next credits pay first.`,
  ].filter((note) => note !== false);
}
