// Moves a job on by one step: sees how its last imports ended, reads one more page, and leaves the next step behind.
import { SECOND_MS } from "../../billing/common/time.ts";
import type { Commit } from "../../engine/commit.ts";
import { traceFollowUps } from "../../engine/follow-ups.ts";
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
  type StepResult,
} from "./jobs.ts";
import { PAGE_SIZE } from "./lists.ts";
import { permissionFor, runPhase } from "./phases.ts";
import { modeOfApiKey } from "./requirements.ts";

/** At most 10 requests a second. Stripe allows 25 to one endpoint, shared with the account's other software. */
const STEP_GAP_MS = 100;
/** With these, a job waits out about five minutes of refusals. */
const MAX_REFUSALS = 10;
const MAX_PAUSE_MS = 60 * SECOND_MS;
/** One page is projected while the next is read. More would only queue ahead of live events. */
const MAX_PENDING = 100;

/** A page twice the size of one that came this quickly will come in time too. */
const QUICK_MS = 10 * SECOND_MS;

const RECONNECT = 'Store another with "billhook stripe connect"';

interface Progress {
  job: Job;
  findings: Finding[];
  /** Until the next step. */
  pauseMs: number;
}

const backoff = (firstMs: number, times: number): number => Math.min(MAX_PAUSE_MS, firstMs * 2 ** times);

const failureOf = (id: string, { error, entryId }: Outcome): Finding => ({
  problem: "failed",
  id,
  detail: `${error} (entry ${entryId})`,
});

/** An import has ended once the tasks that it left behind have, since those may be what grants or takes access. */
async function collectOutcomes({ store }: Commit, job: Job): Promise<Omit<Progress, "pauseMs">> {
  const keys = job.pending.map(([entryId]) => outcomeKey(entryId));
  const outcomes = (await getAll<Outcome>(store, keys)).map((item) => item?.data);
  const failures = job.pending.flatMap(([, id], n) =>
    outcomes[n]?.status === "failed" ? failureOf(id, outcomes[n]) : [],
  );
  const pending = job.pending.filter((_, n) => !outcomes[n]);
  const applied = job.applied + job.pending.length - pending.length - failures.length;
  const started = outcomes.flatMap((outcome) => outcome?.followUps ?? []);
  const { unfinished, failed } = await traceFollowUps(store, [...(job.followUps ?? []), ...started]);
  return {
    job: { ...job, pending, followUps: unfinished, applied },
    findings: [...failures, ...failed.map((outcome) => failureOf(outcome.type, outcome))],
  };
}

const stopped = (job: Job, error: string): Progress => ({
  job: { ...job, status: "stopped", error },
  findings: [],
  pauseMs: 0,
});

function refused(job: Job, error: string): Progress {
  if (job.refusals >= MAX_REFUSALS) return stopped(job, error);
  const pauseMs = backoff(SECOND_MS, job.refusals);
  return { job: { ...job, error, refusals: job.refusals + 1 }, findings: [], pauseMs };
}

function afterFailure(job: Job, phase: Phase, failure: StripeFailure): Progress {
  const { cause, summary, isRateLimit, permission = permissionFor(phase) } = failure;
  if (isRateLimit) return refused(job, summary);
  if (cause === "busy") return refused({ ...job, pageLimit: Math.ceil((job.pageLimit ?? PAGE_SIZE) / 4) }, summary);
  if (cause === "bad_key") return stopped(job, `Stripe does not accept the stored API key. ${RECONNECT}`);
  if (cause === "forbidden")
    return stopped(job, `The stored API key lacks ${permission}. Add it in Stripe's Dashboard`);
  // The object that the page was to start after has been deleted. Reading the list again imports nothing twice.
  if (cause === "missing" && job.cursor.after) {
    return refused({ ...job, cursor: { ...job.cursor, after: undefined }, read: { ...job.read, [phase]: 0 } }, summary);
  }
  return stopped(job, `${summary} to a request for ${phase}`);
}

function afterStep(job: Job, phase: Phase, { read, findings, added, next }: StepResult, tookMs: number): Progress {
  const phases = PHASES[job.name];
  const { pageLimit = PAGE_SIZE } = job;
  const moved: Job = {
    ...job,
    error: null,
    refusals: 0,
    waits: 0,
    pending: [...job.pending, ...added],
    phase: next ? phase : (phases[phases.indexOf(phase) + 1] ?? null),
    cursor: next ?? {},
    pageLimit: tookMs < QUICK_MS ? Math.min(PAGE_SIZE, pageLimit * 2) : pageLimit,
    read: { ...job.read, [phase]: (job.read[phase] ?? 0) + read },
  };
  return { job: moved, findings, pauseMs: STEP_GAP_MS };
}

async function advance(context: StripeContext, commit: Commit, job: Job): Promise<Progress> {
  const { phase, pending, followUps = [], waits } = job;
  // A phase builds on all that the one before it imported.
  if (pending.length + followUps.length > (job.cursor.after ? MAX_PENDING : 0)) {
    return { job: { ...job, waits: waits + 1 }, findings: [], pauseMs: backoff(STEP_GAP_MS, waits) };
  }
  if (!phase) return { job: { ...job, status: "succeeded" }, findings: [], pauseMs: 0 };

  const apiKey = await context.secrets.stripeApiKey();
  const stripe = await context.stripe();
  // One that was just stored can take a minute to be seen.
  if (!apiKey || !stripe) return refused(job, 'No Stripe API key is stored. Run "billhook stripe connect"');
  const { mode } = context.settings;
  if (modeOfApiKey(apiKey) !== mode) return stopped(job, `The stored API key is not a ${mode} key. ${RECONNECT}`);
  try {
    const result = await runPhase({ context, commit, job, stripe }, phase);
    return afterStep(job, phase, result, context.clock.now() - commit.now);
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
  const collected = await collectOutcomes(commit, item.data);
  const { job: moved, findings, pauseMs } = await advance(context, commit, collected.job);
  const job = record(commit, moved, [...collected.findings, ...findings]);
  const dueAt = context.clock.now() + (job.refusals ? pauseMs / context.settings.timeScale : pauseMs);
  for (const write of putJob(job, item.version, dueAt)) commit.write(write);
  if (job.status === "stopped") context.report({ what: "error", during: name, error: job.error as string });
}
