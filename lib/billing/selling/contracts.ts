// One customer's own terms.
import type { HeldContract } from "../access/holdings.ts";
import { type Catalogue, findProduct } from "../catalogue/catalogue.ts";
import type { Product } from "../catalogue/config.ts";
import { own } from "../common/collections.ts";
import type { Contract, ContractTerms } from "../wire/selling.ts";

export const BLANK_TERMS: ContractTerms = {
  status: "active",
  entitlements: {},
  basePlanKey: null,
  startsAt: null,
  endsAt: null,
  priceAmount: null,
  priceCurrency: "usd",
  priceInterval: null,
  committedVolume: null,
  billingContactEmail: null,
  invoiceTerms: null,
  notes: null,
};

export const withoutPersonalData = (contract: Contract): Contract => ({
  ...contract,
  billingContactEmail: null,
  invoiceTerms: null,
  notes: null,
});

function entitlementProblem(type: string | undefined, value: ContractTerms["entitlements"][string]): string | null {
  if (!type) return "the config has no such entitlement";
  if (type === "feature") return typeof value === "boolean" ? null : "a feature takes true or false";
  if (value === true) return `a ${type} takes { included: number }`;
  return type === "limit" && value && value.included === "unlimited" ? "only a meter can be unlimited" : null;
}

export function* contractProblems(catalogue: Catalogue, terms: ContractTerms): Generator<string> {
  const { entitlements, basePlanKey, startsAt, endsAt } = terms;
  for (const [key, value] of Object.entries(entitlements)) {
    const problem = entitlementProblem(own(catalogue.entitlements, key)?.type, value);
    if (problem) yield `entitlements[${JSON.stringify(key)}]: ${problem}`;
  }
  const base = findProduct(catalogue, basePlanKey);
  if (basePlanKey !== null && !base) yield `basePlanKey: there is no product ${JSON.stringify(basePlanKey)}`;
  if (base?.addOn || base?.pricing?.mode === "one_time") yield "basePlanKey: expected a plan, not an add-on or a pack";
  if (startsAt && endsAt && Date.parse(endsAt) <= Date.parse(startsAt)) yield "endsAt: expected a time after startsAt";
}

const msOf = (time: string | null): number | null => (time === null ? null : Date.parse(time));

export function heldContractOf({
  id,
  status,
  startsAt,
  endsAt,
  basePlanKey,
  entitlements,
}: Contract): HeldContract | null {
  return status === "active" ? { id, startsAt: msOf(startsAt), endsAt: msOf(endsAt), basePlanKey, entitlements } : null;
}

/** Whether a contract's price is the price of this product. It can be paid before the contract starts. */
export function setsPriceOf(contract: Contract, product: Product, now: number): boolean {
  const isCurrent = contract.status === "active" && now < (msOf(contract.endsAt) ?? Number.POSITIVE_INFINITY);
  const isAbout = product.pricing?.mode === "custom" || product.key === contract.basePlanKey;
  return isCurrent && isAbout && contract.priceAmount !== null;
}

/** The entitlements that a product gives for each seat, and for which the contract has no value of its own. */
export function leftToSeats({ entitlements: agreed }: Contract, { pricing, entitlements }: Product): string[] {
  if (pricing?.type !== "per_seat") return [];
  const perSeat = Object.entries(entitlements).filter(
    ([, value]) => typeof value === "object" && value.perSeat !== false && value.included !== "unlimited",
  );
  return perSeat.map(([key]) => key).filter((key) => own(agreed, key) === undefined);
}
