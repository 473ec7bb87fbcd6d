import fc from "fast-check";
import { expect, it } from "vitest";
import { sum } from "../../../lib/billing/common/collections.ts";
import { at, DAY, HOUR, setUpStandIn } from "./support.ts";

const change = fc.record({
  afterHours: fc.integer({ min: 0, max: 40 * 24 }),
  price: fc.constantFrom("small", "large"),
  quantity: fc.integer({ min: 1, max: 5 }),
  proration_behavior: fc.constantFrom("always_invoice", "create_prorations"),
});

const AMOUNTS = { small: 1000, large: 3000 };

/** What a monthly amount comes to between two times, hour by hour. */
function costBetween(from: number, to: number, monthly: number) {
  const daysInMonth = (date: Date) => new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1, 0)).getUTCDate();
  const hours = Array.from({ length: (to - from) / HOUR }, (_, n) => new Date((from + n * HOUR) * 1000));
  return sum(hours.map((hour) => monthly / (daysInMonth(hour) * (DAY / HOUR))));
}

it("through any changes, a customer pays for each hour at the price that they had then", async () => {
  const property = fc.asyncProperty(fc.array(change, { maxLength: 6 }), async (changes) => {
    const { stripe, goTo, subscribe, charged } = setUpStandIn();
    const { id, item, customer } = await subscribe();
    let [now, monthly, owed] = [at("04-01"), AMOUNTS.small, 0];
    for (const { afterHours, price, quantity, proration_behavior } of changes) {
      owed += costBetween(now, now + afterHours * HOUR, monthly);
      now += afterHours * HOUR;
      goTo(now);
      await stripe.subscriptions.update(id, { items: [{ id: item, price, quantity }], proration_behavior });
      monthly = AMOUNTS[price] * quantity;
    }
    owed += costBetween(now, at("12-15"), monthly);
    goTo(at("12-15"));
    await stripe.subscriptions.cancel(id, { prorate: true, invoice_now: true });
    const { balance } = await stripe.customers.retrieve(customer);
    // Each proration is rounded to a cent.
    expect(Math.abs(sum(charged()) + balance - owed)).toBeLessThanOrEqual(changes.length + 1);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
