// Moves a job on by one step: sees how its last imports ended, reads one more page, and leaves the next step behind.
import { SECOND_MS } from "../../billing/common/time.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Outcome, outcomeKey } from "../../engine/ledger.ts";
import type { StripeContext } from "../../engine/ports.ts";
import { getAll, getOne } from "../../engine/store/reading.ts";
import { type StripeFailure, stripeFailure } from "../../engine/stripe-failures.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import {
  type Finding,
  findingsKey,
  isBackfill,
  type Job,
  jobKey,
  notesExpiry,
  PHASES,
  type Phase,
  putJob,
} from "./jobs.ts";
import { permissionFor, takeStride } from "./phases.ts";
import { modeOfApiKey } from "./requirements.ts";

/** At most 10 requests a second. Stripe allows 25 to one endpoint, shared with the account's other software. */
const STEP_GAP_MS = 100;
/** With these, a job waits out about five minutes of refusals. */
const MAX_REFUSALS = 10;
const MAX_PAUSE_MS = 60 * SECOND_MS;
/** One page is projected while the next is read. More would only queue ahead of live events. */
const MAX_PENDING = 100;

const RECONNECT = 'Store another with "billhook stripe connect"';

/** A job after a step, what the step found, and the pause before the next. */
type Move = [Job, Finding[], pauseMs: number];

const backoff = (firstMs: number, times: number): number => Math.min(MAX_PAUSE_MS, firstMs * 2 ** times);

async function collectOutcomes({ store }: Commit, job: Job): Promise<[Job, failures: Finding[]]> {
  const outcomes = await getAll<Outcome>(
    store,
    job.pending.map(([entryId]) => outcomeKey(entryId)),
  );
  const failures = job.pending.flatMap(([entryId, id], n): Finding[] => {
    const { status, error } = outcomes[n]?.data ?? {};
    return status === "failed" ? [{ problem: "failed", id, detail: `${error} (entry ${entryId})` }] : [];
  });
  const pending = job.pending.filter((_, n) => !outcomes[n]);
  const applied = job.applied + job.pending.length - pending.length - failures.length;
  return [{ ...job, pending, applied }, failures];
}

const stopped = (job: Job, error: string): Move => [{ ...job, status: "stopped", error }, [], 0];

function refused(job: Job, error: string): Move {
  if (job.refusals >= MAX_REFUSALS) return stopped(job, error);
  return [{ ...job, error, refusals: job.refusals + 1 }, [], backoff(SECOND_MS, job.refusals)];
}

function afterFailure(job: Job, phase: Phase, { cause, summary }: StripeFailure): Move {
  if (cause === "busy") return refused(job, summary);
  if (cause === "bad_key") return stopped(job, `Stripe does not accept the stored API key. ${RECONNECT}`);
  if (cause === "forbidden") {
    return stopped(job, `${summary}. In its Dashboard, allow the stored API key to read ${permissionFor(phase)}`);
  }
  // The object that the page was to start after has been deleted. Reading the list again imports nothing twice.
  if (cause === "missing" && job.cursor.after) {
    return refused({ ...job, cursor: { ...job.cursor, after: undefined }, read: { ...job.read, [phase]: 0 } }, summary);
  }
  return stopped(job, `${summary} to a request for ${phase}`);
}

async function advance(context: StripeContext, commit: Commit, job: Job): Promise<Move> {
  const { phase, pending, waits } = job;
  // A phase builds on all that the one before it imported.
  if (pending.length > (job.cursor.after ? MAX_PENDING : 0)) {
    return [{ ...job, waits: waits + 1 }, [], backoff(STEP_GAP_MS, waits)];
  }
  if (!phase) return [{ ...job, status: "succeeded" }, [], 0];

  const [apiKey, stripe] = [await context.secrets.stripeApiKey(), await context.stripe()];
  // One that was just stored can take a minute to be seen.
  if (!apiKey || !stripe) return refused(job, 'No Stripe API key is stored. Run "billhook stripe connect"');
  const { mode } = context.settings;
  if (modeOfApiKey(apiKey) !== mode) return stopped(job, `The stored API key is not a ${mode} key. ${RECONNECT}`);
  try {
    const { read, findings, added, next } = await takeStride({ context, commit, job, stripe }, phase);
    const phases = PHASES[job.name];
    const moved: Job = {
      ...job,
      error: null,
      refusals: 0,
      waits: 0,
      pending: [...pending, ...added],
      phase: next ? phase : (phases[phases.indexOf(phase) + 1] ?? null),
      cursor: next ?? {},
      read: { ...job.read, [phase]: (job.read[phase] ?? 0) + read },
    };
    return [moved, findings, STEP_GAP_MS];
  } catch (error) {
    return afterFailure(job, phase, stripeFailure(error));
  }
}

function record(commit: Commit, job: Job, findings: Finding[]): Job {
  const found = { ...job.found };
  for (const { problem } of findings) found[problem] = (found[problem] ?? 0) + 1;
  // To a backfill nearly everything is missing, which is not worth listing.
  const listed = findings.filter(({ problem }) => !(isBackfill(job) && problem === "missing"));
  if (listed.length) commit.put(findingsKey(job), listed, notesExpiry(commit.now));
  const status = job.status === "succeeded" && found.failed ? "failed" : job.status;
  return { ...job, found, status, steps: job.steps + 1, updatedAt: commit.now };
}

export async function runStep(
  commit: Commit,
  { name, stepId }: TaskOf<"stripeJob">,
  context: StripeContext,
): Promise<void> {
  const item = await getOne<Job>(commit.store, jobKey(name));
  if (item?.data.stepId !== stepId) return;
  const [collected, failures] = await collectOutcomes(commit, item.data);
  const [moved, findings, pauseMs] = await advance(context, commit, collected);
  const job = record(commit, moved, [...failures, ...findings]);
  const dueAt = commit.now + (job.refusals ? pauseMs / context.settings.timeScale : pauseMs);
  for (const write of putJob(job, item.version, dueAt)) commit.write(write);
  if (job.status === "stopped") context.report({ what: "error", during: name, error: job.error as string });
}
