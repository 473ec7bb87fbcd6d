// `doctor`'s check that checkout would find a price in Stripe for each product on sale.
import type { AccountReport } from "../../features/sync/inspect.ts";
import type { Permission } from "../../features/sync/permissions.ts";
import type { Api } from "../common/api-client.ts";
import { abridged, startProgress } from "../common/output.ts";
import { type Check, check } from "./check.ts";

const PROBLEMS_SHOWN = 20;

async function findProblems(api: Api): Promise<{ checked: number; problems: string[] }> {
  const progress = startProgress();
  const problems: string[] = [];
  let checked = 0;
  let after: string | undefined;
  try {
    do {
      const page = await api("GET /v1/stripe/unsellable-products", { after });
      problems.push(...page.products.map(({ problem }) => problem));
      checked += page.checked;
      after = page.next ?? undefined;
      progress.update(`products checked against Stripe: ${checked}`);
    } while (after);
    return { checked, problems };
  } finally {
    progress.stop();
  }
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
