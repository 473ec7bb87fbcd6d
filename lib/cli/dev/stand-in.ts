import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import { removeStore } from "../../local/database.ts";
import type { OfflineStripe } from "../../testing/offline-stripe.ts";
import { STAND_IN_DATA } from "../common/data-directory.ts";

export const STAND_IN_ROWS = [["Stripe", "is a stand-in that sells what the config lists. Both start empty each time"]];

/** The stand-in forgets everything when it stops, so billhook's data starts empty too. The server key is kept. */
export async function startStandIn(catalogue: Catalogue): Promise<OfflineStripe> {
  await removeStore(STAND_IN_DATA);
  const { startOfflineStripe } = await import("../../testing/offline-stripe.ts");
  return startOfflineStripe(catalogue);
}
