import { expect, test } from "vitest";
import { moneyText } from "../../lib/billing/common/money.ts";

test("amounts are shown with Stripe's decimals", () => {
  expect(["usd", "jpy", "kwd", "isk"].map((currency) => moneyText(123_400, currency))).toEqual([
    "1,234.00 USD",
    "123,400 JPY",
    "123.400 KWD",
    "1,234.00 ISK",
  ]);
});
