import { namesIn } from "../../billing/attention/concerns.ts";
import { groupBy } from "../../billing/common/collections.ts";
import type { Finding, Problem } from "../../features/sync/jobs.ts";
import { type ConnectionOptions, connect } from "../common/connection.ts";
import { abridged, aligned, indented, show } from "../common/output.ts";
import { findingsTable, type JobReport, runJob, verdict } from "./jobs.ts";
import { readBalances, sendBalances } from "./opening-balances.ts";

interface BackfillOptions extends ConnectionOptions {
  dryRun?: boolean;
  deliver?: boolean;
  balances?: string;
  restart?: boolean;
}

const NAMES_SHOWN = 10;

/** The commonest of the names that the findings of one problem give. */
function commonest(findings: Finding[], problem: Problem, heading: string): string[] {
  const names = findings.flatMap((finding) => (finding.problem === problem ? namesIn(finding.detail) : []));
  const counts = [...groupBy(names, (name) => name)].sort(([, a], [, b]) => b.length - a.length).slice(0, NAMES_SHOWN);
  return counts.length ? [`  ${heading}`, ...aligned(counts.map(([name, all]) => ["  ", name, all.length]))] : [];
}

const survey = ({ read, found, findings }: JobReport): string[] => [
  `Payers with a running subscription or a purchase: ${read.payers ?? 0}`,
  `With no app id: ${found.no_app_id ?? 0}`,
  ...commonest(findings, "no_app_id", "If one of their metadata keys holds it, add that to identity.metadataKeys:"),
  `With an unknown price: ${found.unknown_price ?? 0}`,
  ...commonest(findings, "unknown_price", "Add each of these to a product's stripe.prices:"),
  "",
];

function describeUnknown(ids: string[]): string[] {
  if (!ids.length) return [];
  return [
    `Check these ids, which neither Stripe nor your app has named: ${ids.length}`,
    ...indented(abridged(ids, NAMES_SHOWN)),
  ];
}

export async function backfill(options: BackfillOptions): Promise<void> {
  const { dryRun, deliver, restart } = options;
  const { api } = await connect(options);
  const balances = options.balances === undefined ? [] : await readBalances(api, options.balances);
  const report = await runJob(api, { name: dryRun ? "backfill-dry-run" : "backfill", deliver, restart });
  const toSend = dryRun || report.status === "stopped" ? [] : balances;
  const { set: balancesSet, unknownCustomerIds } = await sendBalances(api, toSend);

  const { missing = 0, differs = 0, undecided = 0 } = report.found;
  const success = dryRun
    ? `Nothing was changed. Objects to import: ${missing + differs + undecided}.`
    : `Objects imported: ${report.applied}. "billhook doctor" shows who has no app id or an unknown price.`;
  show(options, { ...report, balancesSet, unknownCustomerIds }, () => [
    ...findingsTable(report.findings),
    ...(dryRun && report.status !== "stopped" ? survey(report) : []),
    ...(balances.length ? [`Opening balances set: ${balancesSet} of ${balances.length}.`] : []),
    ...describeUnknown(unknownCustomerIds),
    ...verdict(report, success),
  ]);
}
