// What one step of each phase does. None makes more than one request to Stripe.
import type Stripe from "stripe";
import { chunks } from "../../billing/common/collections.ts";
import { SECOND_MS } from "../../billing/common/time.ts";
import type { Fact, LineItem } from "../../billing/facts/facts.ts";
import { isMatched, matchOrder } from "../../billing/purchases/order.ts";
import type { StripeObjectType } from "../../billing/stripe/event-types.ts";
import { readLineItem, readObject } from "../../billing/stripe/read.ts";
import { UnreadableError } from "../../billing/stripe/states.ts";
import { hasEnded } from "../../billing/subscriptions/subscription.ts";
import type { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { type Entry, entryKey, newTaskId, putEntry, type StripeEvent } from "../../engine/ledger.ts";
import type { StripeContext } from "../../engine/ports.ts";
import { getAll, itemPage } from "../../engine/store/reading.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { stripeFailure } from "../../engine/stripe-failures.ts";
import { recordEvent } from "../../pipeline/ingest/ingest.ts";
import { concernList } from "../../pipeline/records/pointers.ts";
import { sessions } from "../../pipeline/records/records.ts";
import { compare } from "./compare.ts";
import { type Cursor, type Finding, isBackfill, isDryRun, type Job, type ListName, type Phase } from "./jobs.ts";
import { LISTS, pagingFrom, type StripeObject, timed } from "./lists.ts";
import { ENDPOINT_EVENT_TYPES, type Permission } from "./requirements.ts";
import { countPayers, takeNotes } from "./survey.ts";

export interface Step {
  context: StripeContext;
  commit: Commit;
  job: Job;
  stripe: Stripe;
}

/** What a step got done. */
export interface Stride {
  read: number;
  findings: Finding[];
  added: Job["pending"];
  /** Null at the end of the phase. */
  next: Cursor | null;
}

export interface Reading {
  object: StripeObject;
  fact: Fact | null;
  /** A session's, when Stripe's answer holds them all. */
  lineItems: LineItem[] | null;
  /** Why it cannot be read. */
  error: string | null;
}

const AT_ONCE = 16;
const EVENTS_PER_PAGE = 100;
/** A younger event may be on its way. The catch-up leaves it to its next run, so that what it finds was truly missed. */
const IN_FLIGHT_MS = 30 * SECOND_MS;
/** The Events API filters by at most 20 types at a time. */
const TYPE_GROUPS = chunks(ENDPOINT_EVENT_TYPES, 20);

function readingOf(objectType: StripeObjectType, object: StripeObject, readAt: number): Reading {
  try {
    const { line_items: lines, mode } = object as Partial<Stripe.Checkout.Session>;
    const hasLines = mode === "payment" && lines && !lines.has_more && lines.data.every(({ price }) => price);
    const lineItems = hasLines ? lines.data.map(readLineItem) : null;
    return { object, fact: readObject(objectType, object, readAt), lineItems, error: null };
  } catch (error) {
    if (!(error instanceof UnreadableError)) throw error;
    return { object, fact: null, lineItems: null, error: error.message };
  }
}

/** Line items that come with the page spare the projection a request for each purchase that it cannot place. */
async function needsLineItems({ store, catalogue }: Commit, { fact, lineItems }: Reading): Promise<boolean> {
  if (fact?.kind !== "session" || !lineItems) return false;
  const record = await readRecord(store, sessions, fact.id);
  if (record.lineItems || (record.order && isMatched(record.order))) return false;
  const order = matchOrder(catalogue, fact.observation.state, null, null);
  return order.doubtful || !isMatched(order);
}

/** Even a backfill that delivers says nothing of what is over, since that would mail receipts and farewells. */
const isOver = (fact: Fact | null): boolean =>
  fact?.kind === "invoice" || (fact?.kind === "subscription" && hasEnded(fact.observation.state.status));

/** What an import of one object would do. */
interface Assessment extends Reading {
  /** It is from before billhook's time. */
  isHistory: boolean;
  takesLines: boolean;
  difference: Finding | null;
}

async function assess({ context, commit, job }: Step, reading: Reading): Promise<Assessment> {
  const { object, fact } = reading;
  const isHistory = isBackfill(job) || object.created < job.since;
  const takesLines = await needsLineItems(commit, reading);
  const forLines: Finding | null = takesLines ? { problem: "differs", id: object.id, detail: "lineItems" } : null;
  return {
    ...reading,
    isHistory,
    takesLines,
    difference: (fact && (await compare(context, fact, isHistory))) ?? forLines,
  };
}

const isQuiet = (job: Job, { fact, isHistory, difference }: Assessment): boolean =>
  isBackfill(job) ? !job.deliver || isOver(fact) : isHistory && difference?.problem === "missing";

async function importWhatDiffers(
  step: Step,
  objectType: StripeObjectType,
  objects: StripeObject[],
  readAt: number,
): Promise<Omit<Stride, "next">> {
  const { commit, job } = step;
  const assessments: Assessment[] = [];
  await concurrently(objects.entries(), AT_ONCE, async ([n, object]) => {
    assessments[n] = await assess(step, readingOf(objectType, object, readAt));
  });
  const findings = assessments.flatMap(({ difference }) => difference ?? []);
  const added: Stride["added"] = [];
  if (job.name === "backfill-dry-run") await takeNotes(commit, job, assessments);
  // An object that cannot be read is imported too, so that it fails alone and is kept like any failed event.
  for (const assessment of assessments.filter(({ difference, error }) => difference || error)) {
    const { object, error, isHistory, takesLines, lineItems } = assessment;
    if (isDryRun(job)) {
      if (error) findings.push({ problem: "failed", id: object.id, detail: error });
      continue;
    }
    if (takesLines) await commit.update(sessions, object.id, { lineItems });
    const id = newTaskId();
    const task = { kind: "import", objectType, object, readAt, isBackfill: isHistory } as const;
    commit.write(
      putEntry({ id, receivedAt: commit.now, task, cause: { ...commit.cause, quiet: isQuiet(job, assessment) } }),
    );
    added.push([id, object.id]);
  }
  return { read: objects.length, findings, added };
}

async function readObjects(step: Step, name: ListName): Promise<Stride> {
  const { objectType, pageSize, fetch } = LISTS[name];
  const paging = pagingFrom(step.job.cursor.after, pageSize);
  const [{ data, has_more }, readAt] = await timed(step.context.clock, () => fetch(step.stripe, paging));
  const next = has_more ? { after: data.at(-1)?.id } : null;
  return { ...(await importWhatDiffers(step, objectType, data, readAt)), next };
}

async function readEvents({ context, job, stripe }: Step): Promise<Stride> {
  const { group = 0, after } = job.cursor;
  const until = job.name === "catch-up" && { lte: Math.floor((job.startedAt - IN_FLIGHT_MS) / SECOND_MS) };
  const filter = { types: TYPE_GROUPS[group] as string[], created: { gte: job.since, ...until } };
  const { data, has_more } = await stripe.events.list({ ...filter, ...pagingFrom(after, EVENTS_PER_PAGE) });
  const entries = await getAll<Entry>(
    context.store,
    data.map(({ id }) => entryKey(id)),
  );
  const missed = data.filter((_, n) => !entries[n]).reverse();
  // An entry younger than the job may be one that this very step added, before it was cut short.
  const toWatch = data.filter((_, n) => (entries[n]?.data.receivedAt ?? job.startedAt) >= job.startedAt);
  if (!isDryRun(job)) {
    await concurrently(missed, AT_ONCE, async (event) => {
      await recordEvent(context, event as unknown as StripeEvent, JSON.stringify(event));
    });
  }
  return {
    read: data.length,
    findings: missed.map(({ id, type }) => ({ problem: "missed", id, detail: type })),
    added: isDryRun(job) ? [] : toWatch.map(({ id }) => [id, id]),
    next: has_more ? { group, after: data.at(-1)?.id } : TYPE_GROUPS[group + 1] ? { group: group + 1 } : null,
  };
}

/** Asks for each by id, which also reaches those that Stripe's list leaves out because they are on a test clock. */
async function settleTie(step: Step): Promise<Stride> {
  const request = { pks: [concernList("undecided")], after: step.job.cursor.after, limit: 1 };
  const { rows, next: after } = await itemPage(step.commit.store, request);
  const id = rows[0]?.sk;
  const nothing: Stride = { read: rows.length, findings: [], added: [], next: after ? { after } : null };
  if (!id) return nothing;
  try {
    const [subscription, readAt] = await timed(step.context.clock, () => step.stripe.subscriptions.retrieve(id));
    return { ...nothing, ...(await importWhatDiffers(step, "subscription", [subscription], readAt)) };
  } catch (error) {
    if (stripeFailure(error).cause !== "missing") throw error;
    return { ...nothing, findings: [{ problem: "failed", id, detail: "Stripe has no such subscription" }] };
  }
}

export function takeStride(step: Step, phase: Phase): Promise<Stride> {
  if (phase === "events") return readEvents(step);
  if (phase === "ties") return settleTie(step);
  return phase === "payers" ? countPayers(step) : readObjects(step, phase);
}

export const permissionFor = (phase: Phase): Permission =>
  phase === "events" ? "Events" : phase === "ties" || phase === "payers" ? "Subscriptions" : LISTS[phase].permission;
