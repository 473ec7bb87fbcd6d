// `doctor`'s check that checkout would find a price in Stripe for each product on sale.

import type { AccountReport } from "../../features/sync/inspect.ts";
import type { Permission } from "../../features/sync/permissions.ts";
import type { Api } from "../common/api-client.ts";
import { abridged, withProgress } from "../common/output.ts";
import { pagesOf } from "../common/pages.ts";
import { type Check, check } from "./check.ts";

const PROBLEMS_SHOWN = 20;

async function findProblems(api: Api): Promise<{ checked: number; problems: string[] }> {
  const pages = pagesOf(
    (after) => api("GET /v1/stripe/unsellable-products", { after }),
    (page) => page.next,
  );
  const problems: string[] = [];
  let checked = 0;
  await withProgress(async (say) => {
    for await (const page of pages) {
      problems.push(...page.products.map(({ problem }) => problem));
      checked += page.checked;
      say(`products checked against Stripe: ${checked}`);
    }
  });
  return { checked, problems };
}

export async function checkProductsOnSale(api: Api, account: AccountReport | null): Promise<Check> {
  const is = check("on sale");
  const needed: string[] = ["Checkout Sessions Write", "Prices Read"] satisfies Permission[];
  const canSell = account && !account.error && !account.missingPermissions.some((name) => needed.includes(name));
  if (!canSell) return is.skipped("No key is stored that can open a checkout");
  const found = await findProblems(api).catch((error: Error) => error);
  if (found instanceof Error) return is.warning(`Not checked: ${found.message}`, "Run doctor again.");
  const { checked, problems } = found;
  if (!problems.length) return is.ok(`Every product on sale can be sold: ${checked}`);
  const remedy = "If you do not sell through billhook, take Write on Checkout Sessions away from the key.";
  return is.failed("Checkout would refuse these", remedy, abridged(problems, PROBLEMS_SHOWN));
}
