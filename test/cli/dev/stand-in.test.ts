import { expect, test } from "vitest";
import { runDev } from "../../support/run-dev.ts";

test("dev --stripe-stand-in sells a plan with no Stripe account, and starts empty each time", async () => {
  const first = await runDev(["--stripe-stand-in"]);
  const has = "/v1/entitlements/sso/has?customerId=org_1";
  const home = "http://127.0.0.1:9/";
  const order = { customerId: "org_1", productKey: "pro", successUrl: home, cancelUrl: home };

  const { url } = await first.ok("POST", "/v1/checkout", order);
  const paid = await fetch(url, {
    method: "POST",
    body: new URLSearchParams({ card: "pm_card_visa" }),
    redirect: "manual",
  });

  expect(paid.status).toBe(303);
  expect(await first.ok("GET", has)).toBe(true);
  await first.stop();
  const second = await runDev(["--stripe-stand-in"], first.cwd);
  expect(await second.ok("GET", has)).toBe(false);
});
