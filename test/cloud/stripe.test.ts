// The commands that involve Stripe, through the built bundles and under their roles.
import { RESTRICTED_KEY, SECRET_KEY, StripeAccount, StripeStandIn, signingSecretOf } from "billhook/testing";
import { afterAll, expect, test } from "vitest";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { addCataloguePrices } from "../../lib/testing/catalogue-prices.ts";
import { setEnvironment } from "../features/sync/support.ts";
import { owned } from "../support/billhook.ts";
import { cliFor } from "../support/cli.ts";
import { config } from "../support/config.ts";
import { deploy, eventually } from "./deployment.ts";

const s = new StripeAccount();
const stripe = await new StripeStandIn(s, Date.now).start();
addCataloguePrices(stripe, parseConfig(config));
afterAll(() => stripe.close());
const { cloud, api, post, has } = await deploy({ secrets: {}, stripeApiUrl: stripe.url });
const cli = cliFor(cloud);

test("connect, backfill, catch up, reconcile, check and disconnect", async () => {
  setEnvironment({
    BILLHOOK_STRIPE_API_URL: stripe.url,
    STRIPE_API_KEY: SECRET_KEY,
    STRIPE_RESTRICTED_KEY: RESTRICTED_KEY,
  });
  const payer = s.customer();
  // More than a page, whose imports fill a transaction.
  const [first] = Array.from({ length: 100 }, (_, n) => s.subscribe(payer, "price_pro", owned(`old_${n}`)));
  expect(await cli("stripe", "connect")).toMatchObject({ code: 0 });
  stripe.before = () => (stripe.requests.length % 9 === 0 ? 429 : undefined);
  expect((await cli("backfill", "--json")).json()).toMatchObject({ status: "succeeded", applied: 101 });
  expect([await has("old_0"), await has("old_99")]).toEqual([true, true]);

  await cloud.sweep();
  await eventually(async () =>
    expect((await api("GET", "/v1/stripe/jobs/catch-up")).body.job.status).toBe("succeeded"),
  );

  s.now = Math.floor(Date.now() / 1000);
  s.cancel(first);
  const secret = signingSecretOf(stripe.all("webhook_endpoint")[0]);
  expect(await post(s.emit("customer.updated", payer), { secret })).toMatchObject({ status: 200 });
  expect((await cli("reconcile", "--json")).json()).toMatchObject({ status: "succeeded", found: { missed: 1 } });
  expect(await has("old_0")).toBe(false);

  stripe.before = () => undefined;
  expect(await cli("doctor")).toMatchObject({ code: 0, stdout: expect.stringMatching(/ok +endpoint/) });
  expect(await cli("stripe", "disconnect", "--yes")).toMatchObject({ code: 0 });
  expect((await api("GET", "/v1/stripe/connection")).body).toMatchObject({ signingSecrets: 0, apiKeyEnding: null });
}, 300_000);
