import type { Fact } from "../../billing/facts/facts.ts";
import { mergeReturn } from "../../billing/payments/payment.ts";
import { payments } from "../records/records.ts";
import { refreshDisputes } from "./dispute.ts";
import { applyInvoice, linkPayment } from "./invoice.ts";
import { applyPayer } from "./payer.ts";
import { applySession, refreshSession } from "./session.ts";
import { applyCheckout, applySubscription } from "./subscription.ts";
import type { Unit } from "../../engine/commit.ts";

/** Merges a fact into its record and derives what follows. Events, imports and replays all come through here. */
export async function applyFact(unit: Unit, fact: Fact, isBackfill = false): Promise<void> {
  switch (fact.kind) {
    case "payer":
      return applyPayer(unit, fact);
    case "subscription":
      return applySubscription(unit, fact);
    case "session": {
      const { subscriptionId } = fact.observation.state;
      return subscriptionId ? applyCheckout(unit, subscriptionId, fact) : applySession(unit, fact, isBackfill);
    }
    case "invoice":
      return applyInvoice(unit, fact);
    case "invoicePayment":
      return linkPayment(unit, fact.invoiceId, fact.paymentId);
    case "refund":
    case "charge":
    case "dispute": {
      const payment = await unit.open(payments, fact.paymentId);
      Object.assign(payment, mergeReturn(payment, fact));
      return payment.sessionId ? refreshSession(unit, payment.sessionId) : refreshDisputes(unit, payment);
    }
  }
}
