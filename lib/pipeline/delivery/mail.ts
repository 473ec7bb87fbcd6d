// A notice's mail. It is written afresh for each attempt, so no address is stored with a delivery.
import type { InvoiceState } from "../../billing/facts/facts.ts";
import { latest } from "../../billing/facts/history.ts";
import { composeMail, type MailFacts } from "../../billing/mail/compose.ts";
import { type Recipient, recipientOf } from "../../billing/mail/recipient.ts";
import { hasFailedPayment } from "../../billing/payments/invoice.ts";
import type { DomainEvent, InvoiceSnapshot } from "../../billing/wire/wire.ts";
import type { Settings, Transport } from "../../engine/ports.ts";
import { parseRef, type Ref, refOf, startingWith } from "../../engine/store/keys.ts";
import { itemPage } from "../../engine/store/reading.ts";
import type { Store } from "../../engine/store/store.ts";
import { readRecord, readRecords } from "../../engine/store/tables.ts";
import { LISTS, type Pointer } from "../records/pointers.ts";
import {
  customers,
  type InvoiceRecord,
  invoices,
  payers,
  type SubscriptionRecord,
  subscriptions,
} from "../records/records.ts";
import { unanswered } from "./results.ts";
import { NO_ADDRESS } from "./unaddressed.ts";

/** How many of a customer's newest invoices are searched for those of a subscription. */
const RECENT_INVOICES = 50;
const INVOICES_READ = 5;

export interface MailSubject extends Pick<MailFacts, "customerId" | "planKey" | "trialEnd" | "invoice"> {
  recipient: Recipient | null;
}

interface Payment {
  customerId: string;
  payerId: string;
  subscription: SubscriptionRecord | null;
  /** Newest first. */
  invoices: InvoiceRecord[];
  invoice: InvoiceSnapshot | null;
}

const stateOf = ({ history }: InvoiceRecord): InvoiceState => latest(history as NonNullable<typeof history>);

async function paymentOfInvoice(store: Store, id: string): Promise<Payment> {
  const record = await readRecord(store, invoices, id);
  const invoice = record.snapshot as InvoiceSnapshot;
  const { payerId, subscriptionId } = stateOf(record);
  const subscription = subscriptionId ? await readRecord(store, subscriptions, subscriptionId) : null;
  return { customerId: invoice.customerId, payerId, subscription, invoices: [record], invoice };
}

async function paymentOfSubscription(store: Store, id: string): Promise<Payment> {
  const subscription = await readRecord(store, subscriptions, id);
  const { customerId, payerId } = subscription.placement as { customerId: string; payerId: string };
  const list = { pks: [refOf("customer", customerId)], ...startingWith(LISTS.invoices), descending: true };
  const { rows } = await itemPage<Pointer>(store, { ...list, limit: RECENT_INVOICES });
  const own = rows.filter(({ data }) => data.parent === refOf("subscription", id)).slice(0, INVOICES_READ);
  const records = await readRecords(
    store,
    invoices,
    own.map(({ data }) => parseRef(data.ref).id),
  );
  const open = records.filter((record) => stateOf(record).status === "open");
  const overdue = open.find((record) => hasFailedPayment(stateOf(record))) ?? open.at(-1);
  return { customerId, payerId, subscription, invoices: records, invoice: overdue?.snapshot ?? null };
}

/** Null when the customer is erased, and so gets no mail. The owner is today's, not the one that the notice names. */
export async function readMailSubject(store: Store, about: Ref): Promise<MailSubject | null> {
  const { kind, id } = parseRef(about);
  const payment = await (kind === "invoice" ? paymentOfInvoice : paymentOfSubscription)(store, id);
  const { customerId, subscription, invoice } = payment;
  const [customer, payer] = await Promise.all([
    readRecord(store, customers, customerId),
    readRecord(store, payers, payment.payerId),
  ]);
  if (customer.erased || payer.erased || subscription?.erased) return null;
  const paidByOther = payer.owner?.customerId !== customerId || undefined;
  const standing = subscription?.placement ?? { ...payer.owner, ...(paidByOther && { paidByOther }) };
  const recipient = recipientOf(customer, standing, [
    payer.history && latest(payer.history).contact,
    ...payment.invoices.map((record) => stateOf(record).contact),
    subscription?.checkout && latest(subscription.checkout).contact,
  ]);
  return {
    customerId,
    recipient,
    planKey: subscription?.snapshot?.planKey ?? null,
    trialEnd: subscription?.snapshot?.trialEnd,
    invoice,
  };
}

/** Makes the mail transport one that takes a notice, and hands it the mail. */
export function mailing(
  { catalogue, mode }: Settings,
  { recipient, ...subject }: MailSubject,
  send: Transport,
): Transport {
  return async (attempt) => {
    const settings = catalogue.notices?.email;
    if (!settings) return unanswered("The config has no notices.email");
    if (!recipient) return unanswered(NO_ADDRESS);
    const { kind } = (attempt.event as DomainEvent<"notice.created">).data.notice;
    const mail = composeMail(catalogue, settings, { ...subject, kind, recipient, isTest: mode === "test" });
    return send({ ...attempt, mail });
  };
}
