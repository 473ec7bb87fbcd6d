import fc from "fast-check";
import { expect, it } from "vitest";
import { sum } from "../../lib/billing/common/collections.ts";
import { DAY_MS, MINUTE_MS } from "../../lib/billing/common/time.ts";
import { timingOf } from "../../lib/billing/selling/changes.ts";
import { overageCharge } from "../../lib/billing/selling/overage.ts";
import { proratedRefund, refundBasis, subscriptionRefund } from "../../lib/billing/selling/refunds.ts";
import { openWindow, retryDelay } from "../../lib/billing/selling/retries.ts";

const SEEDED = { seed: 14, numRuns: 300 };

const item = (productKey: string, amount: number, interval = "month", quantity = 1) => ({
  productKey,
  quantity,
  charge: { amount, currency: "usd", isMetered: false, recurrence: { interval, count: 1 } },
});

it.each([
  ["a dearer plan", item("a", 900), item("b", 3000), "now"],
  ["a cheaper plan", item("a", 9000), item("b", 3000), "period_end"],
  ["a discounted year of the same plan", item("b", 3000), item("b", 30_000, "year"), "now"],
  ["months of the same plan", item("b", 30_000, "year"), item("b", 3000), "period_end"],
  [
    "a dearer plan, whose year costs less than twelve of these months",
    item("a", 2900),
    item("b", 30_000, "year"),
    "now",
  ],
  ["a year of a cheaper plan", item("a", 9000), item("b", 30_000, "year"), "period_end"],
  ["months of a dearer plan", item("a", 9000, "year"), item("b", 3000), "now"],
  ["fewer seats", item("b", 3000, "month", 5), item("b", 3000, "month", 4), "period_end"],
  [
    "fewer seats of a dearer plan, for less in all",
    item("a", 900, "month", 10),
    item("b", 3000, "month", 2),
    "period_end",
  ],
])("a change to %s", (_, from, to, when) => {
  const product = { key: "b", pricing: { amount: 3000, yearlyAmount: 30_000, frequency: "month" }, entitlements: {} };
  expect(timingOf(from, to, product)).toBe(when);
});

it.each([
  [1000, 1000, 150, 150],
  [1001, 1000, 150, 300],
  [21, 0.7, 1, 30],
  [1001, 1, 0.25, 250],
])("overage of %d, in units of %d at %d, is charged %d", (overage, unit, amount, charge) => {
  expect(overageCharge(overage, { unit, amount, currency: "usd" })).toBe(charge);
});

it("a pass with no credits is left by its share of time", () => {
  const grants = [{ grantType: "feature", entitlementKey: "sso", amount: 1, expiresAt: 40 * DAY_MS }];
  const paid = { amount: 1000, amountRefunded: 100, amountDisputed: 0 };
  expect(proratedRefund(paid, { paidAt: 0, grants }, [], 10 * DAY_MS)).toEqual({ amount: 650, endsPurchase: true });
});

it("a subscription's refund never exceeds a payment, and a second one gives nothing", () => {
  const invoice = fc.record({
    total: fc.integer({ min: -5000, max: 5000 }),
    start: fc.nat(900),
    fromBalance: fc.nat(2000),
  });
  const property = fc.property(
    fc.array(invoice, { maxLength: 5 }),
    fc.nat(1200),
    fc.constantFrom("full", "prorated"),
    (given, at, mode) => {
      const invoices = given.map(({ total, start, fromBalance }, n) => {
        const amountPaid = Math.max(0, total - fromBalance);
        const payments = [{ paymentId: `pi_${n}`, stripeInvoiceId: `in_${n}`, amount: amountPaid }];
        return {
          id: `in_${n}`,
          total,
          amountPaid,
          returned: 0,
          payments,
          lines: [{ amount: total, start, end: 1000 }],
        };
      });
      const { owed } = refundBasis(invoices, mode, { periodStart: 0, periodEnd: 1000, endedAt: at });
      const parts = subscriptionRefund(invoices, owed);
      const after = invoices.map((each) => {
        const returned = sum(parts.filter((part) => part.stripeInvoiceId === each.id).map(({ amount }) => amount));
        expect(returned).toBeLessThanOrEqual(each.amountPaid);
        return { ...each, returned, payments: [{ ...each.payments[0], amount: each.amountPaid - returned }] };
      });
      expect(subscriptionRefund(after, owed)).toEqual([]);
    },
  );
  fc.assert(property, SEEDED);
});

it("a retry falls within a window, and calls under two keys are a quarter of an hour apart", () => {
  const property = fc.property(fc.nat(10 * DAY_MS), fc.nat(15 * MINUTE_MS), (age, gap) => {
    expect(openWindow(age + retryDelay(age))).not.toBeNull();
    const windows = [openWindow(age), openWindow(age + gap)].filter((window) => window !== null);
    expect(new Set(windows).size).toBeLessThan(2);
  });
  fc.assert(property, SEEDED);
});

it("a period that was paid from a gift to the balance takes nothing from earlier payments", () => {
  const paid = [
    { id: "in_2", total: 900, amountPaid: 200, lines: [{ amount: 900, start: 10, end: 20 }] },
    { id: "in_1", total: 900, amountPaid: 900, lines: [{ amount: 900, start: 0, end: 10 }] },
  ];
  const period = { periodStart: 10, periodEnd: 20, endedAt: 15 };
  for (const mode of ["full", "prorated"] as const)
    expect(refundBasis(paid, mode, period)).toEqual({ owed: 200, invoices: [paid[0]] });
});
