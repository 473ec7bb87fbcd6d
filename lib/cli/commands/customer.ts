import type { Command } from "commander";
import { moneyText } from "../../billing/common/money.ts";
import { MINUTE_MS } from "../../billing/common/time.ts";
import type { CustomerReport, ErasureView, EventTrail, EventView } from "../../features/operations/views.ts";
import { numberText, sourceText, valueText } from "../../features/operations/wording.ts";
import type { Api } from "../common/api-client.ts";
import { aligned, type Cell, confirm, show } from "../common/output.ts";
import { waitFor } from "../common/waiting.ts";
import { defaultCommand, indented, type ListOptions, list, moreLine, remote, when, withListOptions } from "./common.ts";
import { trailLines } from "./events.ts";

const section = (title: string, lines: string[]): string[] => (lines.length ? ["", title, ...indented(lines)] : []);

function identityLines({ customer, known, erased }: CustomerReport): string[] {
  const { id, name, email, stripeCustomerId, stripeCustomerDeleted } = customer;
  const stripe = stripeCustomerId && `Stripe ${stripeCustomerId}${stripeCustomerDeleted ? " (deleted)" : ""}`;
  const unknown =
    "Neither Stripe nor the app has named this customer. If they paid, look them up by their Stripe id, which shows who owns the payment.";
  return [[id, name, email, stripe, erased && "(erased)"].filter(Boolean).join("  "), ...(known ? [] : [unknown])];
}

function holdingLines({ subscriptions, purchases, invoices, truncated }: CustomerReport): string[] {
  const listed = (name: string, rows: Cell[][]): string[] =>
    section(truncated.includes(name.toLowerCase()) ? `${name} (the latest)` : name, aligned(rows));
  return [
    ...listed(
      "Subscriptions",
      subscriptions.map(({ stripeSubscriptionId, planKey, stripeStatus, cancelsAt, currentPeriodEnd }) => [
        stripeSubscriptionId,
        planKey,
        stripeStatus,
        cancelsAt ? `cancels ${when(cancelsAt)}` : currentPeriodEnd && `period ends ${when(currentPeriodEnd)}`,
      ]),
    ),
    ...listed(
      "Purchases",
      purchases.map(({ stripeCheckoutSessionId, productKey, status, amount, currency }) => [
        stripeCheckoutSessionId ?? "",
        productKey,
        status,
        moneyText(amount, currency),
      ]),
    ),
    ...listed(
      "Invoices",
      invoices.map((each) => [each.stripeInvoiceId, each.status, moneyText(each.amountDue, each.currency)]),
    ),
  ];
}

function reportLines(report: CustomerReport): string[] {
  const concerns = report.concerns.flatMap(({ kind, subjectId, detail, remedy }) => [
    [kind, subjectId, detail].filter(Boolean).join("  "),
    `  → ${remedy}`,
  ]);
  const entitlements = report.entitlements.map((each) => [
    each.key,
    valueText(each),
    each.sources.map(sourceText).join("; ") || "nothing grants it",
  ]);
  return [
    ...identityLines(report),
    ...section("Needs attention", concerns),
    ...section("Entitlements", aligned(entitlements)),
    ...holdingLines(report),
  ];
}

const getReport = (api: Api, customerId: string): Promise<CustomerReport> =>
  api("GET", "/v1/customers/report", { customerId });

async function failedErasures(api: Api): Promise<EventView[]> {
  const { events } = await list<"events", EventView>(
    api,
    ["/v1/events", "events"],
    { status: "failed" },
    { limit: 100 },
  );
  return events.filter(({ type }) => type === "task.erase");
}

async function erase(api: Api, customerId: string): Promise<ErasureView> {
  // A failed task does not say whose it is, so any erasure that fails from now on ends the wait.
  const earlier = new Set((await failedErasures(api)).map(({ id }) => id));
  await api("POST", "/v1/customers/erasure", { customerId });
  return waitFor(async (say) => {
    const progress = await api<ErasureView>("GET", "/v1/customers/erasure", { customerId });
    if (progress.finished) return progress;
    const failed = (await failedErasures(api)).find(({ id }) => !earlier.has(id));
    if (failed) {
      const remedy = `Fix the cause, run "billhook replay ${failed.id}", and then this command again.`;
      throw new Error(
        `${customerId} is not fully erased, and an erasure's task has failed: ${failed.error}\n${remedy}`,
      );
    }
    say(`Erasing: ${numberText(progress.entriesChecked)} ledger entries checked`);
    return undefined;
  }, 240 * MINUTE_MS);
}

export function addCustomerCommands(program: Command): void {
  const customer = program
    .command("customer")
    .description("show why a customer has the access they have, or erase one");

  remote<ListOptions, [string]>(
    withListOptions(defaultCommand(customer, "show <id>"), 10).description(
      "show a customer's state, access and timeline, by the app's id or a Stripe id (the default)",
    ),
    async (api, options, id) => {
      const report = await getReport(api, id);
      const filter = { customerId: report.customer.id };
      const page = await list<"events", EventTrail>(api, ["/v1/customers/timeline", "events"], filter, options);
      show(options, { ...report, timeline: page.events, nextCursor: page.nextCursor }, () => [
        ...reportLines(report),
        ...section("Timeline, newest first", page.events.flatMap(trailLines)),
        ...moreLine(page),
      ]);
    },
  );

  remote<{ yes?: boolean }, [string]>(
    customer
      .command("erase <id>")
      .description("remove a customer's personal data for good, keeping ids, amounts and access")
      .option("--yes", "do not ask"),
    async (api, options, customerId) => {
      const { id, name, email } = (await getReport(api, customerId)).customer;
      if (id !== customerId)
        throw new Error(`${customerId} belongs to the customer ${id}. To erase them, give that id.`);
      const who = [id, name, email].filter(Boolean).join(", ");
      await confirm(options, `Erase the personal data of ${who}? This cannot be undone.`);
      const erasure = await erase(api, customerId);
      show(options, erasure, () => [`${id} is erased. Stripe, your receivers and backups keep their own copies.`]);
    },
  );
}
