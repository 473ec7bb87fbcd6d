import { StripeAccount, scrambled, seeded } from "billhook/testing";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { amountChargedBack, amountRefunded, mergeReturn, NO_RETURNS } from "../../lib/billing/payments/payment.ts";
import { readEvent } from "../../lib/billing/stripe/read.ts";

function paymentAfter(events) {
  const payment = { ...NO_RETURNS };
  for (const event of events) Object.assign(payment, mergeReturn(payment, readEvent(event).fact));
  return payment;
}

function paidSession(seed = 1) {
  const s = new StripeAccount({ random: seeded(seed) });
  const session = s.checkout(null);
  s.take();
  return { s, session };
}

describe("the amount refunded", () => {
  it("is the sum of the refunds that stand, whichever events report them", () => {
    const step = fc.record({ amount: fc.integer({ min: 1, max: 6 }), fails: fc.option(fc.nat()), waits: fc.boolean() });
    const families = fc.constantFrom(["refund"], ["charge"], ["refund", "charge"]);
    fc.assert(
      fc.property(fc.array(step, { maxLength: 8 }), families, fc.nat(), (steps, via, seed) => {
        const { s, session } = paidSession(seed);
        const standing = [];
        for (const { amount, fails, waits } of steps) {
          if (waits) s.wait();
          standing.push(s.refund(session, amount * 100, via));
          if (fails === null || seed % 2) continue;
          s.wait();
          s.failRefund(session, standing.splice(fails % standing.length, 1)[0]);
          s.wait();
        }
        const truth = standing.reduce((total, { amount }) => total + amount, 0);
        expect(amountRefunded(paymentAfter(scrambled(s.events, seeded(seed))))).toBe(truth);
      }),
      { seed: 3, numRuns: 500 },
    );
  });

  it.each([[0], [60]])(
    "adds a refund known only by its own event to one known only from the charge, %i s later",
    (seconds) => {
      const { s, session } = paidSession();
      s.refund(session, 1000, ["charge"]);
      s.wait(seconds);
      s.refund(session, 1500, ["refund"]);
      expect(amountRefunded(paymentAfter(s.events))).toBe(2500);
    },
  );

  it("does not count a refund that failed in the second in which another replaced it", () => {
    const { s, session } = paidSession();
    s.failRefund(session, s.refund(session, 5000));
    s.refund(session, 2000);
    expect(amountRefunded(paymentAfter(s.events.toReversed()))).toBe(2000);
  });
});

it.each([
  ["needs_response", 5000],
  ["under_review", 5000],
  ["appeal_under_review", 5000],
  ["lost", 5000],
  ["won", 0],
  ["prevented", 0],
  ["warning_needs_response", 0],
  ["warning_closed", 0],
])("a dispute that is %s takes %i", (status, amount) => {
  const { s, session } = paidSession();
  s.dispute(session, { status });
  s.fraudWarning(session);
  expect(amountChargedBack(paymentAfter(s.events))).toBe(amount);
});
