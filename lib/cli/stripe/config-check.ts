// `doctor --config`: who would lose access if a config were deployed, and which paid prices it lacks.

import type { Loss } from "../../billing/access/losses.ts";
import { REMEDIES } from "../../billing/attention/concerns.ts";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import type { Loser, Preview, Rules } from "../../features/sync/config-preview.ts";
import type { Api } from "../common/api-client.ts";
import { abridged, withProgress } from "../common/output.ts";
import { pagesOf } from "../common/pages.ts";
import { type Check, check } from "./check.ts";
import { describeUses } from "./deployment-checks.ts";

const LOSERS_SHOWN = 50;

export async function previewOf(api: Api, candidate: Catalogue): Promise<Preview> {
  const { revision, entitlements, defaultProduct, identity, access } = candidate;
  const products = candidate.products.map(({ description: _, metadata: __, ...product }) => product);
  const catalogue: Rules = { revision, entitlements, products, defaultProduct, identity, access };
  const pages = pagesOf(
    (after) => api("POST /v1/config/preview", { catalogue, after }),
    (page) => page.next,
  );
  const preview: Preview = { losers: [], unknownPrices: [] };
  let checked = 0;
  await withProgress(async (say) => {
    for await (const page of pages) {
      preview.losers.push(...page.losers);
      preview.unknownPrices.push(...page.unknownPrices);
      checked += page.checked;
      say(`customers checked against the config: ${checked}`);
    }
  });
  return preview;
}

const amountText = (amount: number | boolean): string =>
  Number(amount) >= Number.MAX_SAFE_INTEGER ? "unlimited" : String(amount);

const describeLoss = ({ key, before, after }: Loss): string =>
  before === true || after === null ? key : `${key} ${amountText(before)} to ${after}`;

function describe(losers: Loser[]): string[] {
  const lines = losers.map(
    ({ customerId, losses }) => `${customerId ?? "(default product)"}: ${losses.map(describeLoss).join(", ")}`,
  );
  return abridged(lines, LOSERS_SHOWN);
}

export function checkConfigPrices(unknownPrices: string[]): Check {
  const is = check("prices");
  if (!unknownPrices.length) return is.ok("The config has every price that customers pay for");
  return is.failed(
    "Customers pay for prices that the config lacks",
    REMEDIES.unknown_price,
    describeUses(unknownPrices),
  );
}

export function checkConfigAccess(all: Loser[]): Check {
  const is = check("access");
  const losers = all.filter(({ isStandIn }) => !isStandIn);
  if (losers.length) {
    const named = losers.filter(({ customerId }) => customerId !== null).length;
    const summary = `Customers who would lose access: ${named}${named < losers.length ? ", and all on the default product" : ""}`;
    return is.failed(summary, "Deploy it only if that is what you mean.", describe(losers));
  }
  if (!all.length) return is.ok("No one would lose access");
  return is.warning(
    `Access would move from a Stripe id to an app id: ${all.length}`,
    "Nothing is lost, unless your app asks by these Stripe ids.",
    describe(all),
  );
}
