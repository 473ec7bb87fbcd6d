// What one step of each phase does. None makes more than one request to Stripe.

import { chunks } from "../../billing/common/collections.ts";
import { SECOND_MS } from "../../billing/common/time.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { fitting } from "../../engine/fitting.ts";
import { type Entry, entryKey, type StripeEvent } from "../../engine/ledger.ts";
import { getAll, itemPage } from "../../engine/store/reading.ts";
import { stripeFailure } from "../../engine/stripe-failures.ts";
import { timed } from "../../engine/stripe-time.ts";
import { recordEvent } from "../../pipeline/ingest/ingest.ts";
import { concernList, type OpenConcern } from "../../pipeline/records/pointers.ts";
import { AT_ONCE, importWhatDiffers } from "./imports.ts";
import { type Finding, isDryRun, type Job, type ListName, type Phase, type Step, type StepResult } from "./jobs.ts";
import { LIST_OPTIONS, LISTS, PAGE_SIZE, type StripePaging } from "./lists.ts";
import type { Permission } from "./permissions.ts";
import { ENDPOINT_EVENT_TYPES } from "./requirements.ts";
import { countPayers } from "./survey.ts";

/** A younger event may be on its way. The catch-up leaves it to its next run, so that what it finds was truly missed. */
const IN_FLIGHT_MS = 30 * SECOND_MS;
/** The Events API filters by at most 20 types at a time. */
const TYPE_GROUPS = chunks(ENDPOINT_EVENT_TYPES, 20);
/** A transaction holds 4 MB. */
const MAX_PAGE_BYTES = 3_000_000;
const SUSPENSIONS_PER_STEP = 500;

const NOTHING: StepResult = { read: 0, findings: [], added: [], next: null };

const pagingOf = ({ cursor: { after }, pageLimit = PAGE_SIZE }: Job, pageSize = PAGE_SIZE): StripePaging => ({
  limit: Math.min(pageSize, pageLimit),
  ...(after && { starting_after: after }),
});

async function readObjects(step: Step, name: ListName): Promise<StepResult> {
  const { objectType, pageSize, fetch, isOptional, permission } = LISTS[name];
  try {
    const [page, readAt] = await timed(step.context.clock, () => fetch(step.stripe, pagingOf(step.job, pageSize)));
    const objects = fitting(page.data, MAX_PAGE_BYTES);
    const next = page.has_more || objects.length < page.data.length ? { after: objects.at(-1)?.id } : null;
    return { ...(await importWhatDiffers(step, objectType, objects, readAt)), next };
  } catch (error) {
    if (!isOptional || stripeFailure(error).cause !== "forbidden") throw error;
    return { ...NOTHING, findings: [{ problem: "skipped", id: name, detail: permission }] };
  }
}

async function readEvents({ context, job, stripe }: Step): Promise<StepResult> {
  const { group = 0 } = job.cursor;
  const until = job.name === "catch-up" && { lte: Math.floor((job.startedAt - IN_FLIGHT_MS) / SECOND_MS) };
  const filter = { types: TYPE_GROUPS[group] as string[], created: { gte: job.since, ...until } };
  const { data, has_more } = await stripe.events.list({ ...filter, ...pagingOf(job) }, LIST_OPTIONS);
  const keys = data.map(({ id }) => entryKey(id));
  const entries = await getAll<Entry>(context.store, keys);
  const missed = data.filter((_, n) => !entries[n]).reverse();
  // An entry younger than the job may be one that this very step added, before it was cut short.
  const toWatch = data.filter((_, n) => (entries[n]?.data.receivedAt ?? job.startedAt) >= job.startedAt);
  if (!isDryRun(job)) {
    await concurrently(missed, AT_ONCE, async (event) => {
      await recordEvent(context, event as unknown as StripeEvent, JSON.stringify(event));
    });
  }
  const nextGroup = TYPE_GROUPS[group + 1] ? { group: group + 1 } : null;
  return {
    read: data.length,
    findings: missed.map(({ id, type }) => ({ problem: "missed", id, detail: type })),
    added: isDryRun(job) ? [] : toWatch.map(({ id }) => [id, id]),
    next: has_more ? { group, after: data.at(-1)?.id } : nextGroup,
  };
}

/** Asking by id also reaches those that Stripe's list leaves out because they are on a test clock. */
async function readSubscription(step: Step, id: string, ifMissing: Finding[]): Promise<Omit<StepResult, "next">> {
  try {
    const [subscription, readAt] = await timed(step.context.clock, () => step.stripe.subscriptions.retrieve(id));
    return await importWhatDiffers(step, "subscription", [subscription], readAt);
  } catch (error) {
    if (stripeFailure(error).cause !== "missing") throw error;
    return { read: 1, findings: ifMissing, added: [] };
  }
}

async function settleTie(step: Step): Promise<StepResult> {
  const request = { pks: [concernList("undecided")], after: step.job.cursor.after, limit: 1 };
  const { rows, next: after } = await itemPage(step.commit.store, request);
  const id = rows[0]?.sk;
  if (!id) return NOTHING;
  const ifMissing: Finding = { problem: "failed", id, detail: "Stripe has no such subscription" };
  return { ...(await readSubscription(step, id, [ifMissing])), next: after ? { after } : null };
}

/** Its cancellation, or the taking back of it, never arrived. One that Stripe no longer has stays suspended. */
async function askAboutEnded(step: Step): Promise<StepResult> {
  const suspended = concernList("subscription_suspended");
  const request = { pks: [suspended], after: step.job.cursor.after, limit: SUSPENSIONS_PER_STEP };
  const { rows, next: after } = await itemPage<OpenConcern>(step.commit.store, request);
  const id = rows.find(({ data }) => data.detail === "ended")?.sk;
  if (!id) return { ...NOTHING, next: after ? { after } : null };
  return { ...(await readSubscription(step, id, [])), next: { after: id } };
}

export function runPhase(step: Step, phase: Phase): Promise<StepResult> {
  switch (phase) {
    case "events":
      return readEvents(step);
    case "ties":
      return settleTie(step);
    case "ended subscriptions":
      return askAboutEnded(step);
    case "payers":
      return countPayers(step);
    default:
      return readObjects(step, phase);
  }
}

export function permissionFor(phase: Phase): Permission {
  if (phase === "events") return "Events Read";
  return Object.hasOwn(LISTS, phase) ? LISTS[phase as ListName].permission : "Subscriptions Read";
}
