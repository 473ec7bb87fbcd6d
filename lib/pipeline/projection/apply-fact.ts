import type { Fact } from "../../billing/facts/facts.ts";
import { mergeReturn } from "../../billing/payments/payment.ts";
import type { Commit } from "../../engine/commit.ts";
import { payments } from "../records/records.ts";
import { refreshDisputes } from "./dispute.ts";
import { applyInvoice, linkPayment } from "./invoice.ts";
import { applyPayer } from "./payer.ts";
import { applySession, refreshSession } from "./session.ts";
import { applyCheckout, applySubscription } from "./subscription.ts";

/** Merges a fact into its record and derives what follows. Events, imports and replays all come through here. */
export async function applyFact(commit: Commit, fact: Fact, isBackfill = false): Promise<void> {
  switch (fact.kind) {
    case "payer":
      return applyPayer(commit, fact);
    case "subscription":
      return applySubscription(commit, fact);
    case "session": {
      const { subscriptionId } = fact.observation.state;
      return subscriptionId ? applyCheckout(commit, subscriptionId, fact) : applySession(commit, fact, isBackfill);
    }
    case "invoice":
      return applyInvoice(commit, fact);
    case "invoicePayment":
      return linkPayment(commit, fact.invoiceId, fact.paymentId);
    case "refund":
    case "charge":
    case "dispute": {
      const payment = await commit.open(payments, fact.paymentId);
      Object.assign(payment, mergeReturn(payment, fact));
      return payment.sessionId ? refreshSession(commit, payment.sessionId) : refreshDisputes(commit, payment);
    }
  }
}
