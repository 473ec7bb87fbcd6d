// Selling through the built bundles, under their roles.
import { afterAll, test } from "vitest";
import { standInAccount } from "../stripe/account.ts";
import { journey } from "../stripe/journey.ts";
import { merchantOf, newCatalogue } from "../stripe/merchant.ts";
import { deploy, WEBHOOK_SECRET } from "./deployment.ts";

const account = await standInAccount();
afterAll(() => account.standIn.close());
const catalogue = newCatalogue();
const { cloud, send } = await deploy({
  props: { mode: "test", config: catalogue.config },
  secrets: { webhookSecrets: [WEBHOOK_SECRET], stripeApiKey: account.apiKey },
  stripeApiUrl: account.apiUrl,
});

test("a customer's whole life, from push to a refund", async () => {
  await journey(merchantOf(account, { url: cloud.url, serverKey: cloud.serverKey, send }, catalogue), { onPage: true });
}, 300_000);
