// Starts a job in the deployment, follows it to its end, and says how it went.

import type { InputOf } from "../../api/calls.ts";
import type { JobView } from "../../api/routes/sync/schemas.ts";
import { sum } from "../../billing/common/collections.ts";
import type { Finding } from "../../features/sync/jobs.ts";
import type { Api } from "../common/api-client.ts";
import { table } from "../common/output.ts";
import { pagesOf } from "../common/pages.ts";
import { waitFor } from "../common/waiting.ts";

export interface JobReport extends JobView {
  findings: Finding[];
}

const ROWS_SHOWN = 50;

const readSoFar = ({ read }: JobView): string =>
  Object.entries(read)
    .filter(([phase, count]) => count && phase !== "payers")
    .map(([phase, count]) => `${phase} ${count}`)
    .join(", ") || "nothing";

function progressOf(job: JobView): string {
  const { name, phase, read, applied, error } = job;
  const total = sum(Object.values(read));
  return `${name}: ${phase ?? "finishing"}, ${total} read, ${applied} applied${error ? `. Waiting: ${error}` : ""}`;
}

function follow(api: Api, { id, name }: JobView): Promise<JobView> {
  return waitFor(async (say) => {
    const { job } = await api("GET /v1/stripe/jobs/:name", { name }).catch((cause) => {
      throw new Error(`${cause.message}\nThe run goes on in the deployment. The same command joins it.`, { cause });
    });
    if (job?.id !== id) throw new Error(`Someone has started another ${name} in place of this one.`);
    say(progressOf(job));
    return job.status === "running" ? undefined : job;
  }, Number.POSITIVE_INFINITY);
}

async function findingsOf(api: Api, jobId: string): Promise<Finding[]> {
  const pages = pagesOf(
    (cursor) => api("GET /v1/stripe/findings", { jobId, cursor }),
    (page) => page.nextCursor,
  );
  const findings: Finding[] = [];
  for await (const page of pages) findings.push(...page.findings);
  return findings;
}

/** Sets the exit code unless the job succeeded. */
export async function runJob(api: Api, request: InputOf<"POST /v1/stripe/jobs/:name">): Promise<JobReport> {
  const { job: started } = await api("POST /v1/stripe/jobs/:name", request);
  const job = await follow(api, started);
  if (job.status !== "succeeded") process.exitCode = 1;
  return { ...job, findings: await findingsOf(api, job.id) };
}

/** Failures lead, so that they are never among the rows left out. */
export function findingsTable(all: Finding[]): string[] {
  const findings = all.filter(({ problem }) => problem !== "skipped");
  if (!findings.length) return [];
  const shown = findings
    .toSorted((a, b) => Number(b.problem === "failed") - Number(a.problem === "failed"))
    .slice(0, ROWS_SHOWN);
  return [
    ...table(shown, { problem: (row) => row.problem, id: (row) => row.id, detail: (row) => row.detail }),
    ...(findings.length > shown.length ? [`and ${findings.length - shown.length} more, which --json lists.`] : []),
    "",
  ];
}

/** `success` is said only of a job that went through everything and applied all of it. */
export function verdict(job: JobReport, success: string): string[] {
  const endings = {
    succeeded: success,
    failed: `Incomplete: ${job.found.failed} could not be read or applied. The rest went through.`,
    stopped: `Incomplete: it stopped at ${job.phase ?? "the end"}. ${job.error}. The same command resumes it.`,
    running: "It is still running.",
  };
  const skipped = job.findings
    .filter(({ problem }) => problem === "skipped")
    .map(
      ({ id, detail }) =>
        `Not read: ${id}. Add ${detail} to the stored API key in Stripe's Dashboard, and run this again.`,
    );
  return [`Read from Stripe: ${readSoFar(job)}.`, ...skipped, endings[job.status]];
}
