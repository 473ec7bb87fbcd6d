// Whether an object read from Stripe would change what billhook knows. It is tried on a commit that is never committed,
// so the projection's own rules decide, and a read that a newer event outranks is no difference.
import { isDeepStrictEqual } from "node:util";
import { own } from "../../billing/common/collections.ts";
import type { Fact } from "../../billing/facts/facts.ts";
import { type History, isDecided, latest } from "../../billing/facts/history.ts";
import { Commit } from "../../engine/commit.ts";
import type { Context } from "../../engine/ports.ts";
import { applyFact } from "../../pipeline/projection/apply-fact.ts";
import { invoices, payers, payments, sessions, subscriptions } from "../../pipeline/records/records.ts";
import type { Finding } from "./jobs.ts";

type Known = Record<string, unknown> | null;

const UNDECIDED = "undecided";

const stateOf = (history: History<object> | null | undefined, more: object = {}): Known =>
  history ? { ...latest(history), [UNDECIDED]: !isDecided(history), ...more } : null;

async function knownOf(commit: Commit, fact: Fact): Promise<Known> {
  switch (fact.kind) {
    case "payer":
      return stateOf((await commit.peek(payers, fact.id)).history);
    case "subscription":
      return stateOf((await commit.peek(subscriptions, fact.id)).history);
    case "session": {
      const { subscriptionId } = fact.observation.state;
      const { facts, subscriptionId: created } = await commit.peek(sessions, fact.id);
      if (subscriptionId) {
        const { checkout } = await commit.peek(subscriptions, subscriptionId);
        return stateOf(checkout, { status: null, subscriptionId: created });
      }
      // A read cannot tell a failed session from a pending one.
      return stateOf(facts?.history, { status: facts?.paidAt !== null, backfilled: facts?.backfilled });
    }
    case "paymentIntent": {
      const { facts } = await commit.peek(sessions, fact.id);
      return stateOf(facts?.history, { backfilled: facts?.backfilled });
    }
    case "creditNote":
      return stateOf(own((await commit.peek(invoices, fact.invoiceId)).creditNotes, fact.id));
    case "invoice": {
      const { history, isSale } = await commit.peek(invoices, fact.id);
      const sale = isSale && (await commit.peek(sessions, fact.id)).facts;
      // Stripe may give an invoice new links at every read.
      const { hostedInvoiceUrl, pdfUrl } = history ? latest(history) : {};
      return stateOf(history, {
        hostedInvoiceUrl: Boolean(hostedInvoiceUrl),
        pdfUrl: Boolean(pdfUrl),
        backfilled: sale?.backfilled,
      });
    }
    case "invoicePayment":
      return (await commit.peek(invoices, fact.invoiceId)).paymentIds.includes(fact.paymentId) ? {} : null;
    case "refund":
      return stateOf(own((await commit.peek(payments, fact.paymentId)).refunds, fact.id)?.history);
    case "dispute":
      return stateOf(own((await commit.peek(payments, fact.paymentId)).disputes, fact.id));
    case "charge":
      return stateOf((await commit.peek(payments, fact.paymentId)).total);
  }
}

export async function compare(context: Context, fact: Fact, isBackfill: boolean): Promise<Finding | null> {
  const { id } = fact;
  const commit = new Commit(context, { source: { provider: "stripe" } });
  const before = await knownOf(commit, fact);
  if (!before) {
    // No event is sent for a new draft, by design.
    const isDraft = fact.kind === "invoice" && fact.observation.state.status === "draft";
    return isDraft ? null : { problem: "missing", id, detail: null };
  }
  await applyFact(commit, fact, isBackfill);
  const after = await knownOf(commit, fact);
  const changed = Object.keys({ ...before, ...after }).filter(
    (field) => !isDeepStrictEqual(before[field], after?.[field]),
  );
  const fields = changed.filter((field) => field !== UNDECIDED);
  if (fields.length) return { problem: "differs", id, detail: fields.join(", ") };
  return changed.length ? { problem: "undecided", id, detail: null } : null;
}
