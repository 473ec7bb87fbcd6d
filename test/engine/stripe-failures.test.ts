import { expect, it } from "vitest";
import { stripeFailure } from "../../lib/engine/stripe-failures.ts";

it.each([
  [`Enabling "Prices Read" ('plan_read') permissions on this key`, "Prices Read"],
  ["Enabling Charges and Refunds Write ('charge_write') permissions on this key", "Charges and Refunds Write"],
  ["Having the 'rak_dispute_read' permission", "rak_dispute_read"],
  ["This key cannot be used here", undefined],
])("reads the missing permission from %j, and leaves the key out", (wording, permission) => {
  const message = `The provided key 'rk_test_abcd' does not have the required permissions. ${wording}.`;
  const failure = stripeFailure({ type: "StripePermissionError", statusCode: 403, message });
  expect(failure).toMatchObject({
    cause: "forbidden",
    permission,
    summary: expect.stringContaining(permission ?? "403"),
  });
  expect(failure.summary).not.toContain("rk_test");
});
