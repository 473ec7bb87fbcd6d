// The one call to Stripe that projection makes.

import type Stripe from "stripe";
import { SECOND_MS } from "../../billing/common/time.ts";
import type { LineItem } from "../../billing/facts/facts.ts";
import { readLineItem } from "../../billing/stripe/read.ts";
import { UnreadableError } from "../../billing/stripe/states.ts";
import type { Commit } from "../../engine/commit.ts";
import type { TaskContext } from "../../engine/handlers.ts";
import { stripeFailure } from "../../engine/stripe-failures.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { sessions } from "../records/records.ts";
import { refreshSession } from "./session.ts";

/** After these the purchase goes ahead without its line items, and raises attention. */
const RETRY_SECONDS = [5, 30, 120, 600];

/** Null when asking again would not help. */
async function askStripe(stripe: Stripe, sessionId: string): Promise<LineItem[] | "later" | null> {
  try {
    const lines = await stripe.checkout.sessions
      .listLineItems(sessionId, { limit: 100 })
      .autoPagingToArray({ limit: 1000 });
    return lines.map(readLineItem);
  } catch (error) {
    return !(error instanceof UnreadableError) && stripeFailure(error).cause === "busy" ? "later" : null;
  }
}

export async function fetchLineItems(
  commit: Commit,
  task: TaskOf<"fetchLineItems">,
  context: TaskContext,
): Promise<void> {
  const stripe = await context.stripe();
  const answer = stripe && (await askStripe(stripe, task.sessionId));
  const delay = RETRY_SECONDS[task.tries];
  if (answer === "later" && delay) {
    return commit.spawn(
      { ...task, tries: task.tries + 1 },
      commit.now + (delay * SECOND_MS) / context.settings.timeScale,
    );
  }
  const record = await commit.open(sessions, task.sessionId);
  if (Array.isArray(answer)) record.lineItems = answer;
  record.lookup = { revision: commit.catalogue.revision, finished: true };
  await refreshSession(commit, task.sessionId);
}
