// A customer's report, for a terminal.
import { moneyText } from "../../billing/common/money.ts";
import type { CustomerReport, EntitlementView } from "../../features/operations/views.ts";
import {
  disputeText,
  moneyStatus,
  refundText,
  returnsOf,
  SUSPENSIONS,
  sourceText,
  valueText,
} from "../../features/operations/wording.ts";
import { aligned, type Cell } from "../common/output.ts";
import { indented, section, when } from "./common.ts";

function identityLines({ customer, known, erased }: CustomerReport): string[] {
  const { id, name, email, stripeCustomerId, stripeCustomerDeleted, stripeCustomerVerified } = customer;
  const marks = `${stripeCustomerDeleted ? " (deleted)" : ""}${stripeCustomerVerified ? "" : " (unverified)"}`;
  const stripe = stripeCustomerId && `Stripe ${stripeCustomerId}${marks}`;
  const unknown = "Stripe has not named this customer. If they paid, look them up by their email or a Stripe id.";
  return [[id, name, email, stripe, erased && "(erased)"].filter(Boolean).join("  "), ...(known ? [] : [unknown])];
}

function entitlementRows(entitlement: EntitlementView): Cell[][] {
  const { key, sources } = entitlement;
  return [[key, valueText(entitlement), sources.map(sourceText).join("; ") || "nothing grants it"]];
}

function returnLines(report: CustomerReport, id: string): string[] {
  const { refunds, disputes } = returnsOf(report, id);
  const refundLines = refunds.map(
    (each) => `${when(each.createdAt)}  ${refundText(each)}  ${each.stripeRefundId ?? ""}`,
  );
  const disputeLines = disputes.map((each) => {
    const deadline = each.evidenceDueBy ? `, evidence due ${when(each.evidenceDueBy)}` : "";
    return `${when(each.updatedAt)}  ${disputeText(each)}${deadline}  ${each.stripeDisputeId}`;
  });
  return indented([...refundLines, ...disputeLines]);
}

function holdingLines(report: CustomerReport): string[] {
  function listed<Row extends { id: string }>(name: string, rows: Row[], cellsOf: (row: Row) => Cell[]): string[] {
    const lines = aligned(rows.map(cellsOf));
    const title = report.truncated.includes(name.toLowerCase()) ? `${name} (the latest)` : name;
    return section(
      title,
      rows.flatMap(({ id }, n) => [lines[n] as string, ...returnLines(report, id)]),
    );
  }
  return [
    ...listed("Subscriptions", report.subscriptions, (each) => [
      each.stripeSubscriptionId,
      each.planKey,
      each.suspended ? `suspended: ${SUSPENSIONS[each.suspended]}` : each.stripeStatus,
      each.cancelsAt
        ? `cancels ${when(each.cancelsAt)}`
        : each.currentPeriodEnd && `period ends ${when(each.currentPeriodEnd)}`,
    ]),
    ...listed("Purchases", report.purchases, (each) => [
      each.stripeCheckoutSessionId ?? each.stripeInvoiceId ?? each.stripePaymentIntentId,
      each.productKey,
      moneyStatus(each, returnsOf(report, each.id).disputes),
      moneyText(each.amount, each.currency),
    ]),
    ...listed("Invoices", report.invoices, (each) => [
      each.stripeInvoiceId,
      moneyStatus(each, returnsOf(report, each.id).disputes),
      moneyText(each.amountDue, each.currency),
    ]),
  ];
}

export function reportLines(report: CustomerReport): string[] {
  const attention = report.concerns.flatMap(({ kind, subjectId, detail, remedy }) => [
    [kind, subjectId, detail].filter(Boolean).join("  "),
    `  → ${remedy}`,
  ]);
  return [
    ...identityLines(report),
    ...section("Needs attention", attention),
    ...section("Entitlements", aligned(report.entitlements.flatMap(entitlementRows))),
    ...holdingLines(report),
  ];
}
