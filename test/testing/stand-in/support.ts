import { StripeAccount, StripeStandIn, seeded } from "billhook/testing";

export const HOUR = 3600;
export const DAY = 24 * HOUR;
export const at = (date: string) => Date.parse(`2027-${date}T00:00:00Z`) / 1000;

/** A stand-in with no socket, on 1 April, whose month has 30 days. */
export function setUpStandIn(options = {}) {
  let now = at("04-01");
  const api = new StripeStandIn(new StripeAccount({ now, random: seeded(1) }), () => now * 1000, options);
  const stripe = api.client();
  api.price("small", { unit_amount: 1000 });
  api.price("large", { unit_amount: 3000 });
  api.price("yearly", { unit_amount: 36_600, recurring: { interval: "year" } });
  api.price("pack", { unit_amount: 5000, recurring: null });
  api.account.take();

  function goTo(time: number) {
    now = time;
    api.tick();
  }

  async function newCustomer(card = "pm_card_visa", more = {}) {
    const paying = { payment_method: card, invoice_settings: { default_payment_method: card } };
    return (await stripe.customers.create({ ...paying, ...more })).id;
  }

  async function subscribe(price = "small", more = {}) {
    const customer = more.customer ?? (await newCustomer());
    const { id, items } = await stripe.subscriptions.create({ customer, items: [{ price }], ...more });
    api.account.take();
    return { id, customer, item: items.data[0].id, read: () => stripe.subscriptions.retrieve(id) };
  }

  return {
    api,
    stripe,
    goTo,
    newCustomer,
    subscribe,
    /** Oldest first. */
    charged: () =>
      api
        .all("charge")
        .map(({ amount }) => amount)
        .reverse(),
    /** The types of the new events that match. */
    told: (pattern: RegExp) => api.account.take().flatMap(({ type }) => (pattern.test(type) ? type : [])),
  };
}

export const priceOf = (subscription) => subscription.items.data[0].price.id;
