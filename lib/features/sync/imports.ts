// Compares objects that were read from Stripe with what billhook knows, and leaves an import for each that differs.
import type Stripe from "stripe";
import type { Fact, LineItem } from "../../billing/facts/facts.ts";
import { isMatched, matchOrder } from "../../billing/purchases/order.ts";
import { needsLineItems } from "../../billing/purchases/sale.ts";
import type { StripeObjectType } from "../../billing/stripe/event-types.ts";
import { readLineItem, readObject } from "../../billing/stripe/read.ts";
import { UnreadableError } from "../../billing/stripe/states.ts";
import { hasEnded } from "../../billing/subscriptions/status.ts";
import type { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { newTaskId, putEntry } from "../../engine/ledger.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { sessions } from "../../pipeline/records/records.ts";
import { compare } from "./compare.ts";
import { type Finding, isBackfill, isDryRun, type Job, type Step, type StepResult } from "./jobs.ts";
import type { StripeObject } from "./lists.ts";
import { takeNotes } from "./survey.ts";

export interface Reading {
  object: StripeObject;
  fact: Fact | null;
  /** A session's, when Stripe's answer holds them all. */
  lineItems: LineItem[] | null;
  /** Why it cannot be read. */
  error: string | null;
}

/** What an import of one object would do. */
interface Assessment extends Reading {
  /** It is from before billhook's time. */
  isHistory: boolean;
  takesLines: boolean;
  difference: Finding | null;
}

export const AT_ONCE = 16;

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
async function takesLineItems({ store, catalogue }: Commit, { fact, lineItems }: Reading): Promise<boolean> {
  if (fact?.kind !== "session" || !lineItems) return false;
  const record = await readRecord(store, sessions, fact.id);
  if (record.lineItems || (record.order && isMatched(record.order))) return false;
  const sale = fact.observation.state;
  return needsLineItems(catalogue, sale, matchOrder(catalogue, sale, null, null));
}

/** An invoice can be paid weeks after it was made, and its payment is what bought something. */
function timeOf({ object, fact }: Reading): number {
  const paidAt = fact?.kind === "invoice" ? fact.sale?.paidAt : undefined;
  return paidAt ?? object.created;
}

async function assess({ context, commit, job }: Step, reading: Reading): Promise<Assessment> {
  const { object, fact } = reading;
  const isHistory = isBackfill(job) || timeOf(reading) < job.since;
  const takesLines = await takesLineItems(commit, reading);
  const forLines: Finding | null = takesLines ? { problem: "differs", id: object.id, detail: "lineItems" } : null;
  const difference = fact && (await compare(context, fact, isHistory));
  return { ...reading, isHistory, takesLines, difference: difference ?? forLines };
}

/** Even a backfill that delivers says nothing of what is over, since that would mail receipts and farewells. */
const isOver = (fact: Fact | null): boolean =>
  fact?.kind === "invoice" || (fact?.kind === "subscription" && hasEnded(fact.observation.state.status));

const isQuiet = (job: Job, { fact, isHistory, difference }: Assessment): boolean =>
  isBackfill(job) ? !job.deliver || isOver(fact) : isHistory && difference?.problem === "missing";

export async function importWhatDiffers(
  step: Step,
  objectType: StripeObjectType,
  objects: StripeObject[],
  readAt: number,
): Promise<Omit<StepResult, "next">> {
  const { commit, job } = step;
  const assessments: Assessment[] = [];
  await concurrently(objects.entries(), AT_ONCE, async ([n, object]) => {
    assessments[n] = await assess(step, readingOf(objectType, object, readAt));
  });
  const findings = assessments.flatMap(({ difference }) => difference ?? []);
  const added: StepResult["added"] = [];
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
    const cause = { ...commit.cause, quiet: isQuiet(job, assessment) };
    commit.write(putEntry({ id, receivedAt: commit.now, task, cause }));
    added.push([id, object.id]);
  }
  return { read: objects.length, findings, added };
}
