// A customer may have several checkouts for a plan open, as in two tabs. Once one is paid, the others are closed.

import { DAY_MS } from "../../../billing/common/time.ts";
import { holdsPlan } from "../../../billing/selling/checkout.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { TaskContext } from "../../../engine/handlers.ts";
import type { Table } from "../../../engine/store/tables.ts";
import type { TaskOf } from "../../../engine/tasks.ts";
import { type SubscriptionRecord, subscriptions } from "../../../pipeline/records/records.ts";
import { tryAgainLater } from "../common/retry.ts";
import { failureOf } from "../common/stripe-calls.ts";

/** Stripe ends a session by itself after a day. */
const SESSION_LIFE_MS = DAY_MS;
const MAX_SESSIONS = 20;

interface OpenSession {
  id: string;
  openedAt: number;
}

declare module "../../../engine/tasks.ts" {
  interface Tasks {
    expireCheckouts: { sessions: OpenSession[]; since: number };
  }
}

/** By customer. */
const planCheckouts: Table<{ sessions: OpenSession[] }> = { kind: "checkouts", blank: { sessions: [] } };

const stillOpen = (sessions: readonly OpenSession[], now: number): OpenSession[] =>
  sessions.filter(({ openedAt }) => now < openedAt + SESSION_LIFE_MS);

export async function notePlanCheckout(commit: Commit, customerId: string, id: string): Promise<void> {
  const { sessions } = await commit.read(planCheckouts, customerId);
  const others = stillOpen(sessions, commit.now).filter((session) => session.id !== id);
  await commit.update(planCheckouts, customerId, {
    sessions: [...others, { id, openedAt: commit.now }].slice(-MAX_SESSIONS),
  });
}

export async function closeCheckoutsOfSubscribers(commit: Commit): Promise<void> {
  const planHolder = ({ snapshot }: SubscriptionRecord): string | null =>
    snapshot && holdsPlan(commit.catalogue, snapshot) ? snapshot.customerId : null;
  for (const { before, after } of commit.edits(subscriptions)) {
    const customerId = planHolder(after);
    if (customerId === null || customerId === planHolder(before)) continue;
    const open = stillOpen((await commit.peek(planCheckouts, customerId)).sessions, commit.now);
    await commit.update(planCheckouts, customerId, { sessions: [] });
    if (open.length) commit.spawn({ kind: "expireCheckouts", sessions: open, since: commit.now });
  }
}

export async function expireCheckouts(
  commit: Commit,
  task: TaskOf<"expireCheckouts">,
  context: TaskContext,
): Promise<void> {
  const stripe = await context.stripe();
  if (!stripe) return;
  const sessions = stillOpen(task.sessions, commit.now);
  for (const [n, { id }] of sessions.entries()) {
    try {
      if ((await stripe.checkout.sessions.retrieve(id)).status === "open") await stripe.checkout.sessions.expire(id);
    } catch (error) {
      if (failureOf(error).cause !== "busy") continue;
      return tryAgainLater(commit, context, { ...task, sessions: sessions.slice(n) }, task.since);
    }
  }
}
