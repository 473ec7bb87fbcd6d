// A customer's report, for a terminal.

import { moneyText } from "../../billing/common/money.ts";
import {
  balanceNotes,
  explainParts,
  grantText,
  sourceText,
  valueText,
} from "../../features/operations/entitlement-wording.ts";
import type { CustomerReport, EntitlementView } from "../../features/operations/views.ts";
import {
  deadlineOf,
  disputeText,
  moneyStatus,
  numberText,
  otherReturnText,
  refundText,
  returnsOf,
  SUSPENSIONS,
  stripeIdOf,
} from "../../features/operations/wording.ts";
import { aligned, type Cell, indented, section } from "../common/output.ts";
import { when } from "./common.ts";

function identityLines({ customer, known, erased }: CustomerReport): string[] {
  const { id, name, email, stripeCustomerId, stripeCustomerDeleted, stripeCustomerVerified } = customer;
  const marks = `${stripeCustomerDeleted ? " (deleted)" : ""}${stripeCustomerVerified ? "" : " (unverified)"}`;
  const stripe = stripeCustomerId && `Stripe ${stripeCustomerId}${marks}`;
  const unknown = "Stripe has not named this customer. If they paid, look them up by their email or a Stripe id.";
  return [[id, name, email, stripe, erased && "(erased)"].filter(Boolean).join("  "), ...(known ? [] : [unknown])];
}

function entitlementRows(entitlement: EntitlementView): Cell[][] {
  const { key, sources, balance } = entitlement;
  if (!balance) return [[key, valueText(entitlement), sources.map(sourceText).join("; ") || "nothing grants it"]];
  const parts = balance.unlimited ? [] : explainParts(entitlement, balance);
  const partRows = parts.flatMap(({ label, details, granted, remaining, expiresAt }) => [
    [
      "",
      `${numberText(remaining)} of ${numberText(granted)}`,
      `${label}${expiresAt ? `, ends ${when(expiresAt)}` : ""}`,
    ],
    ...indented(details).map((detail) => ["", "", detail]),
  ]);
  return [[key, valueText(entitlement), balanceNotes(balance, entitlement).join(" ")], ...partRows];
}

function returnLines(report: CustomerReport, id: string): string[] {
  const { refunds, disputes } = returnsOf(report, id);
  const refundLines = refunds.map(
    (each) => `${when(each.createdAt)}  ${refundText(each)}  ${each.stripeRefundId ?? ""}`,
  );
  const disputeLines = disputes.map((each) => {
    const deadline = deadlineOf(each) ? `, evidence due ${when(deadlineOf(each))}` : "";
    return `${when(each.updatedAt)}  ${disputeText(each)}${deadline}  ${each.stripeDisputeId}`;
  });
  const paidFor = [...report.purchases, ...report.invoices].find((each) => each.id === id);
  const credited = paidFor && otherReturnText(paidFor, refunds);
  return indented([...refundLines, ...(credited ? [credited] : []), ...disputeLines]);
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
    ...listed("Contract", report.contract ? [report.contract] : [], (each) => [each.id, each.basePlanKey, each.status]),
    ...listed("Grants", report.grants, (each) => [each.id, grantText(each), each.status, each.reason]),
    ...listed("Purchases", report.purchases, (each) => [
      stripeIdOf(each),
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
