// Reconcile, backfill and the catch-up are jobs: chains of ledger tasks, each of which reads one page from Stripe and
// commits the job's record together with the next task. So a job outlives the command that started it, and any crash.
import { randomBytes } from "node:crypto";
import type Stripe from "stripe";
import { DAY_MS, SECOND_MS } from "../../billing/common/time.ts";
import type { Commit } from "../../engine/commit.ts";
import { newTaskId, type Outcome, outcomeKey, putEntry } from "../../engine/ledger.ts";
import type { Context, StripeContext } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { retrying } from "../../engine/retrying.ts";
import { startingWith } from "../../engine/store/keys.ts";
import { getOne, itemPage, type Page } from "../../engine/store/reading.ts";
import type { Key, Put, Store } from "../../engine/store/store.ts";

export const JOB_NAMES = ["reconcile", "reconcile-dry-run", "backfill", "backfill-dry-run", "catch-up"] as const;
export type JobName = (typeof JOB_NAMES)[number];

/** `failed` went through everything, and could not apply some of it. `stopped` broke off, and can be resumed. */
export const JOB_STATUSES = ["running", "succeeded", "failed", "stopped"] as const;

/** `skipped` is a list that the key may not read. Its detail is the permission. */
export const PROBLEMS = [
  "missed",
  "missing",
  "differs",
  "undecided",
  "failed",
  "skipped",
  "no_app_id",
  "unknown_price",
] as const;
export type Problem = (typeof PROBLEMS)[number];

export interface Finding {
  problem: Problem;
  /** The Stripe object or event, or the list. */
  id: string;
  /** Ids, field names or an error. Never personal data. */
  detail: string | null;
}

/**
 * Owners and returned money come before what they bear on, so that nothing is granted and then taken away. A
 * PaymentIntent comes after the session or invoice that it paid, so that one payment never stands as two purchases.
 */
const OBJECT_PHASES = [
  "customers",
  "refunds",
  "disputes",
  "fraud warnings",
  "credit notes",
  "checkout sessions",
  "subscriptions",
  "invoices",
  "invoice payments",
  "payment intents",
] as const;

export type ListName = (typeof OBJECT_PHASES)[number];
export type Phase = ListName | "events" | "ties" | "ended subscriptions" | "payers";

export const PHASES: Record<JobName, readonly Phase[]> = {
  reconcile: ["events", ...OBJECT_PHASES, "ties"],
  "reconcile-dry-run": ["events", ...OBJECT_PHASES],
  backfill: OBJECT_PHASES,
  "backfill-dry-run": [...OBJECT_PHASES, "payers"],
  "catch-up": ["events", "ties", "ended subscriptions"],
};

/** Where a phase goes on. */
export interface Cursor {
  after?: string | undefined;
  /** Which group of event types. */
  group?: number;
}

export interface Job {
  id: string;
  name: JobName;
  /** Stripe's time, in seconds. Events are fetched from then on, and an object older than that is history. */
  since: number;
  deliver: boolean;
  status: (typeof JOB_STATUSES)[number];
  /** Why it stopped, or what it is waiting out. */
  error: string | null;
  startedAt: number;
  updatedAt: number;
  /** Null once all is read. */
  phase: Phase | null;
  cursor: Cursor;
  /** Counts the commits, and so orders the findings. */
  steps: number;
  stepId: string;
  /** Steps in a row that Stripe has turned away. */
  refusals: number;
  /** Steps in a row that have waited for the projector. */
  waits: number;
  /** The entries that it added whose outcome it has yet to see, each with its Stripe id. */
  pending: [entryId: string, stripeId: string][];
  /** The tasks that those entries left behind, which have yet to end. */
  followUps?: string[];
  /** The most objects to ask for. It shrinks when Stripe fails to give a page, and grows back when it is quick. */
  pageLimit?: number;
  read: Partial<Record<Phase, number>>;
  found: Partial<Record<Problem, number>>;
  /** Events and objects that it added, and that were projected. */
  applied: number;
}

export interface Step {
  context: StripeContext;
  commit: Commit;
  job: Job;
  stripe: Stripe;
}

export interface StepResult {
  read: number;
  findings: Finding[];
  added: Job["pending"];
  /** Null at the end of the phase. */
  next: Cursor | null;
}

/** After this, what a stopped job has read says too little about the present. */
const RESUMABLE_MS = DAY_MS;
const FINDINGS = "found#";

export const isDryRun = ({ name }: Pick<Job, "name">): boolean => name.endsWith("-dry-run");
export const isBackfill = ({ name }: Pick<Job, "name">): boolean => name.startsWith("backfill");

export const jobKey = (name: JobName): Key => ({ pk: `job#${name}`, sk: "record" });
export const notesOf = (jobId: string): string => `notes#${jobId}`;
export const notesExpiry = (now: number): number => Math.ceil((now + 7 * DAY_MS) / SECOND_MS);
export const findingsKey = ({ id, steps }: Job): Key => ({
  pk: notesOf(id),
  sk: FINDINGS + String(steps).padStart(9, "0"),
});

/** The job's record and its next step, which must commit together. */
export function putJob(job: Job, ifVersion: number, dueAt: number): Put[] {
  const { name, status } = job;
  const stepId = newTaskId();
  const item = { ...jobKey(name), version: ifVersion + 1, data: { ...job, stepId } };
  const step = putEntry({
    id: stepId,
    receivedAt: dueAt,
    task: { kind: "stripeJob", name, stepId },
    cause: { source: { provider: "guapocado" } },
  });
  return [{ op: "put", item, ifVersion }, ...(status === "running" ? [step] : [])];
}

/** The latest job of a name. A step that failed committed nothing, so its outcome is what says so. */
export async function readJob(store: Store, name: JobName): Promise<[Job | null, version: number]> {
  const item = await getOne<Job>(store, jobKey(name));
  if (!item) return [null, 0];
  const { data: job, version } = item;
  const step = job.status === "running" ? (await getOne<Outcome>(store, outcomeKey(job.stepId)))?.data : undefined;
  return [step?.status === "failed" ? { ...job, status: "stopped", error: step.error } : job, version];
}

export function newJob(name: JobName, since: number, now: number, deliver = false): Job {
  return {
    id: `job_${randomBytes(12).toString("hex")}`,
    name,
    since,
    deliver,
    status: "running",
    error: null,
    startedAt: now,
    updatedAt: now,
    phase: PHASES[name][0] as Phase,
    cursor: {},
    steps: 0,
    stepId: "",
    refusals: 0,
    waits: 0,
    pending: [],
    read: {},
    found: {},
    applied: 0,
  };
}

export interface JobRequest {
  name: JobName;
  since: number;
  deliver: boolean;
  /** Gives up an unfinished job of the same name. */
  restart: boolean;
}

/** Starts a job, joins the one that is running, or resumes the one that stopped. */
export function startJob({ store, clock }: Context, { name, since, deliver, restart }: JobRequest): Promise<Job> {
  return retrying(clock, async () => {
    const now = clock.now();
    const [last, version] = await readJob(store, name);
    const isSame = !restart && last?.deliver === deliver && (isBackfill(last) || last.since === since);
    if (last?.status === "running" && !restart) {
      if (isSame) return last;
      throw new RefusedError("conflict", `A ${name} with other options is running. Wait for it, or add --restart`);
    }
    const resumes = isSame && last.status === "stopped" && now - last.updatedAt < RESUMABLE_MS;
    const job: Job = resumes
      ? { ...last, status: "running", error: null, refusals: 0, updatedAt: now }
      : newJob(name, since, now, deliver);
    await store.write(putJob(job, version, now));
    return job;
  });
}

export async function listFindings(store: Store, jobId: string, after: string | undefined): Promise<Page<Finding>> {
  const request = { pks: [notesOf(jobId)], ...startingWith(FINDINGS), after, limit: 10 };
  const { rows, next } = await itemPage<Finding[]>(store, request);
  return { rows: rows.flatMap(({ data }) => data), next };
}
