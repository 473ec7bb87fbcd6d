import { type ConnectionOptions, connect } from "../common/connection.ts";
import { show } from "../common/output.ts";
import { findingsTable, type JobReport, runJob, verdict } from "./jobs.ts";

interface ReconcileOptions extends ConnectionOptions {
  dryRun?: boolean;
  since?: string;
  restart?: boolean;
}

function summary({ found, findings }: JobReport, dryRun: boolean | undefined): string {
  if (!findings.length) return "billhook agrees with Stripe.";
  if (findings.length === found.skipped) return "billhook agrees with all that was read.";
  const { missed = 0, missing = 0, differs = 0, undecided = 0 } = found;
  const counts = `missed events ${missed}, missing objects ${missing}, objects that differ ${differs}, ties ${undecided}`;
  return dryRun ? `Found: ${counts}. Nothing was changed.` : `Repaired: ${counts}.`;
}

export async function reconcile(options: ReconcileOptions): Promise<void> {
  const { dryRun, since, restart } = options;
  const { api } = await connect(options);
  const report = await runJob(api, { name: dryRun ? "reconcile-dry-run" : "reconcile", since, restart });
  show(options, report, () => [...findingsTable(report.findings), ...verdict(report, summary(report, dryRun))]);
}
