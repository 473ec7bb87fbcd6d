import { onTestFinished, test } from "vitest";
import { standInAccount } from "../../stripe/account.ts";
import { embeddedMerchant } from "../../stripe/embedded.ts";
import { journey } from "../../stripe/journey.ts";

test("a customer's whole life, through Checkout's page, on the embedded store", async () => {
  const account = await standInAccount();
  const { merchant, close } = await embeddedMerchant(account);
  onTestFinished(() => close().then(() => account.standIn.close()));
  await journey(merchant, { onPage: true });
});
