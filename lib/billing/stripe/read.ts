// Cuts a Stripe event, or an object read from Stripe's API, down to a fact.

import type * as z from "zod";
import { toDotPath } from "zod/v4/core";
import type { Price } from "../catalogue/catalogue.ts";
import { own } from "../common/collections.ts";
import { type Fact, type LineItem, timeOfRead } from "../facts/facts.ts";
import type { Observation } from "../facts/history.ts";
import { creditNote } from "./credit-notes.ts";
import { OBJECT_OF_EVENT_TYPE, type StripeObjectType } from "./event-types.ts";
import * as sales from "./sales.ts";
import * as shapes from "./shapes.ts";
import * as states from "./states.ts";
import { UnreadableError } from "./states.ts";

interface Sighting {
  eventId: string;
  /** Empty for an object that was read from the API. */
  eventType: string;
  at: number;
  object: unknown;
  previous?: unknown;
}

function parse<Shape>(shape: z.ZodType<Shape>, value: unknown, root: string[] = ["data", "object"]): Shape {
  const result = shape.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${toDotPath([...root, ...path])}: ${message}`);
  throw new UnreadableError(problems.slice(0, 5).join("; "));
}

const isPlain = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Stripe lists the changed keys of a nested object, and arrays whole. */
function undo(after: unknown, previous: unknown): unknown {
  if (!isPlain(after) || !isPlain(previous)) return previous;
  const restored = Object.entries(previous).map(([key, value]) => [key, undo(after[key], value)]);
  return { ...after, ...Object.fromEntries(restored) };
}

function sight<Shape extends { id: string }, State>(
  { eventId, eventType, at, object, previous }: Sighting,
  shape: z.ZodType<Shape>,
  toState: (object: Shape, eventType: string) => State,
  rank: (state: State) => number,
): [Shape, { id: string; observation: Observation<State> }] {
  const parsed = parse(shape, object);
  const state = toState(parsed, eventType);
  const earlier = isPlain(previous) ? shape.safeParse(undo(object, previous)).data : undefined;
  const before = eventType.endsWith(".created") ? "new" : earlier ? toState(earlier, eventType) : null;
  return [parsed, { id: parsed.id, observation: { eventId, at, rank: rank(state), state, before } }];
}

const paymentOf = (object: { payment_intent: string | null; charge: string | null }): string | null =>
  object.payment_intent ?? object.charge;

const PAYMENT_EVENTS = ["invoice.paid", "invoice.payment_succeeded"];

/** Each gives null for an object that concerns no payment that billhook could know. */
const READERS: Record<StripeObjectType, (sighting: Sighting) => Fact | null> = {
  customer(sighting): Fact | null {
    const [, seen] = sight(sighting, shapes.customer, states.payer, ({ deleted }) => Number(deleted));
    return { kind: "payer", ...seen };
  },
  subscription(sighting): Fact | null {
    const [, seen] = sight(sighting, shapes.subscription, states.subscription, states.subscriptionRank);
    return { kind: "subscription", ...seen, warnsOfTrialEnd: sighting.eventType.endsWith(".trial_will_end") };
  },
  "checkout.session"(sighting): Fact | null {
    const [, seen] = sight(sighting, shapes.session, sales.session, sales.saleRank);
    return { kind: "session", ...seen };
  },
  invoice(sighting): Fact | null {
    const [invoice, seen] = sight(sighting, shapes.invoice, states.invoice, states.invoiceRank);
    // An attempt that was given up paid nothing.
    const attempts = invoice.payments?.data.filter(({ status }) => status !== "canceled") ?? [];
    const paymentIds = [invoice, ...attempts.map(({ payment }) => payment)].flatMap((each) => paymentOf(each) ?? []);
    const { status, subscriptionId } = seen.observation.state;
    const sale = status === "paid" ? sales.invoice(invoice, subscriptionId) : null;
    return { kind: "invoice", ...seen, paymentIds, sale, isPaymentEvent: PAYMENT_EVENTS.includes(sighting.eventType) };
  },
  invoice_payment({ object }): Fact | null {
    const { id, invoice, amount_paid: amount, payment } = parse(shapes.invoicePayment, object);
    const paymentId = paymentOf(payment);
    return paymentId && invoice ? { kind: "invoicePayment", id, paymentId, invoiceId: invoice, amount } : null;
  },
  payment_intent(sighting): Fact | null {
    // Most pay for an invoice or a session, which tell of it themselves.
    if (own(parse(shapes.withMetadata, sighting.object).metadata, "productKey") === undefined) return null;
    const [intent, seen] = sight(sighting, shapes.paymentIntent, sales.paymentIntent, sales.saleRank);
    if (seen.observation.state.status !== "paid") return null;
    const order = intent.payment_details?.order_reference;
    const sessionId = order && /^cs_\w{1,250}$/.test(order) ? order : null;
    return { kind: "paymentIntent", ...seen, sessionId, invoiceId: intent.invoice };
  },
  credit_note(sighting): Fact | null {
    const [note, seen] = sight(sighting, shapes.creditNote, creditNote, ({ isVoid }) => Number(isVoid));
    return note.invoice ? { kind: "creditNote", ...seen, invoiceId: note.invoice } : null;
  },
  charge(sighting): Fact | null {
    const [charge, seen] = sight(
      sighting,
      shapes.charge,
      (object) => ({ amountRefunded: object.amount_refunded }),
      ({ amountRefunded }) => amountRefunded,
    );
    return { kind: "charge", ...seen, paymentId: charge.payment_intent ?? charge.id };
  },
  refund(sighting): Fact | null {
    const [refund, seen] = sight(sighting, shapes.refund, states.refund, ({ failed }) => Number(failed));
    const paymentId = paymentOf(refund);
    return paymentId ? { kind: "refund", ...seen, paymentId } : null;
  },
  dispute(sighting): Fact | null {
    const [dispute, seen] = sight(sighting, shapes.dispute, states.dispute, states.disputeRank);
    return { kind: "dispute", ...seen, paymentId: paymentOf(dispute) ?? dispute.id };
  },
  "radar.early_fraud_warning"(sighting): Fact | null {
    const [warning, seen] = sight(sighting, shapes.fraudWarning, states.fraudWarning, () => 0);
    return { kind: "dispute", ...seen, paymentId: paymentOf(warning) ?? warning.id };
  },
};

/** Gives null for an event that is of no concern. Throws `UnreadableError`. */
export function readEvent(event: unknown): { fact: Fact; objectType: StripeObjectType } | null {
  const { id: eventId, type: eventType, created: at, data } = parse(shapes.event, event, []);
  const objectType = OBJECT_OF_EVENT_TYPE.get(eventType);
  if (!objectType) return null;
  const fact = READERS[objectType]({ eventId, eventType, at, object: data.object, previous: data.previous_attributes });
  return fact && { fact, objectType };
}

/** `readAt` is Stripe's time, in seconds, from before the object was asked for. Throws `UnreadableError`. */
export function readObject(objectType: StripeObjectType, object: unknown, readAt: number): Fact | null {
  return READERS[objectType]({ eventId: `read at ${readAt}`, eventType: "", at: timeOfRead(readAt), object });
}

export const readLineItem = (object: unknown): LineItem =>
  sales.sessionLine(parse(shapes.sessionLine, object, ["line"]));

export const readInvoiceLine = (object: unknown): LineItem | null =>
  sales.invoiceLine(parse(shapes.invoiceLine, object, ["line"]));

export const readPrice = (object: unknown): Price => states.price(parse(shapes.price, object, ["price"]));
