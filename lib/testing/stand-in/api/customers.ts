import type Stripe from "stripe";
import { runningSubscriptions } from "../billing/buyer.ts";
import { cancelSubscription } from "../billing/changes.ts";
import { addressOf, attach, createCustomer, requireAttached } from "../billing/customers.ts";
import { runUntil } from "../billing/time.ts";
import { DAY, given, mergeMetadata } from "../state/fields.ts";
import { invalid } from "../state/refusal.ts";
import { isDeleted, type State } from "../state/state.ts";
import { type Endpoint, endpoint, listing, pageOf, paging, retrieval } from "./endpoint.ts";
import { fields, metadata, oneOf, or, required, signedAmount, text, timestamp } from "./form.ts";

const CLOCK = "test_helpers.test_clock";
const CLOCKS = "/v1/test_helpers/test_clocks";

const address = fields<Stripe.AddressParam>({
  city: text,
  country: text,
  line1: text,
  line2: text,
  postal_code: text,
  state: text,
});

const customerFields = {
  address: or(address, ""),
  balance: signedAmount,
  description: or(text, ""),
  email: or(text, ""),
  invoice_settings: fields<{ default_payment_method?: string }>({ default_payment_method: or(text, "") }),
  metadata: or(metadata, ""),
  name: or(text, ""),
  phone: or(text, ""),
};

function updateCustomer(state: State, params: Stripe.CustomerUpdateParams, id: string): Stripe.Customer {
  const customer = state.get("customer", id);
  const { balance, description, email, name, phone } = params;
  const { default_payment_method } = params.invoice_settings ?? {};
  requireAttached(state, default_payment_method, customer);
  const changes = {
    ...given({ balance, description, email, name, phone, address: params.address && addressOf(params.address) }),
    invoice_settings: { ...customer.invoice_settings, ...given({ default_payment_method }) },
    metadata: mergeMetadata(customer.metadata, params.metadata),
  };
  return state.change(customer, changes, "customer.updated");
}

const deletedCustomer = (id: string): Stripe.DeletedCustomer => ({ id, object: "customer", deleted: true });

function retrieveCustomer(state: State, _: object, id: string): object {
  const customer = state.find("customer", id);
  return customer && isDeleted(customer) ? deletedCustomer(id) : state.get("customer", id);
}

function deleteCustomer(state: State, _: object, id: string): Stripe.DeletedCustomer {
  const customer = state.get("customer", id);
  for (const subscription of runningSubscriptions(state, id)) cancelSubscription(state, subscription, {});
  for (const invoice of state.all("invoice").filter((one) => one.customer === id)) state.watched.delete(invoice);
  state.emit("customer.deleted", customer);
  Object.assign(customer, { deleted: true });
  return deletedCustomer(id);
}

function createClock(state: State, params: Stripe.TestHelpers.TestClockCreateParams): Stripe.TestHelpers.TestClock {
  const clock: Stripe.TestHelpers.TestClock = {
    id: state.id("clock"),
    object: CLOCK,
    created: state.now,
    deletes_after: state.now + 30 * DAY,
    frozen_time: params.frozen_time,
    livemode: false,
    name: params.name ?? null,
    status: "ready",
    status_details: {},
  };
  return state.add(clock, "test_helpers.test_clock.created");
}

/** The answer says `advancing`, as Stripe's does, and the clock is ready when it is next read. */
function advanceClock(state: State, { frozen_time }: Stripe.TestHelpers.TestClockAdvanceParams, id: string): object {
  const clock = state.get(CLOCK, id);
  if (frozen_time <= clock.frozen_time) throw invalid("A test clock can only move forward.", { param: "frozen_time" });
  const advancing = { ...clock, status: "advancing" };
  runUntil(state, frozen_time, clock);
  state.emit("test_helpers.test_clock.ready", clock);
  return advancing;
}

function deleteClock(state: State, _: object, id: string): object {
  const clock = state.get(CLOCK, id);
  const customers = state.all("customer").filter(({ test_clock }) => test_clock === id);
  for (const customer of customers) deleteCustomer(state, {}, customer.id);
  return state.remove(clock, "test_helpers.test_clock.deleted");
}

export const customerEndpoints: Endpoint[] = [
  endpoint(
    "POST /v1/customers",
    "customer",
    { ...customerFields, payment_method: text, test_clock: text },
    createCustomer,
  ),
  endpoint("POST /v1/customers/:id", "customer", customerFields, updateCustomer),
  endpoint("GET /v1/customers/:id", "customer", {}, retrieveCustomer),
  endpoint("DELETE /v1/customers/:id", "customer", {}, deleteCustomer),
  listing<"customer", Stripe.CustomerListParams>("/v1/customers", "customer", { email: text, test_clock: text }),

  endpoint<Stripe.PaymentMethodAttachParams>(
    "POST /v1/payment_methods/:id/attach",
    "payment_method",
    { customer: required(text) },
    (state, { customer = "" }, id) => attach(state, id, state.get("customer", customer, "customer")),
  ),
  retrieval("/v1/payment_methods", "payment_method"),
  listing<"payment_method", Stripe.PaymentMethodListParams>("/v1/payment_methods", "payment_method", {
    customer: text,
    type: oneOf("card"),
  }),
  endpoint<Stripe.CustomerListPaymentMethodsParams>(
    "GET /v1/customers/:id/payment_methods",
    "payment_method",
    { ...paging, type: oneOf("card") },
    (state, params, id) =>
      pageOf(state.all("payment_method"), params, "/v1/payment_methods", ({ customer }) => customer === id),
  ),

  endpoint(`POST ${CLOCKS}`, CLOCK, { frozen_time: required(timestamp), name: text }, createClock),
  endpoint(`POST ${CLOCKS}/:id/advance`, CLOCK, { frozen_time: required(timestamp) }, advanceClock),
  endpoint(`DELETE ${CLOCKS}/:id`, CLOCK, {}, deleteClock),
  retrieval(CLOCKS, CLOCK),
  listing(CLOCKS, CLOCK, {}),
];
