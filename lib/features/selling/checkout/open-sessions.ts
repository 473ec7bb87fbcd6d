// A customer may have several checkouts for a plan open, as in two tabs. Once one is paid, the others are closed.
import { DAY_MS, MINUTE_MS } from "../../../billing/common/time.ts";
import { holdsPlan } from "../../../billing/selling/checkout.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { TaskContext } from "../../../engine/handlers.ts";
import type { Table } from "../../../engine/store/tables.ts";
import type { TaskOf } from "../../../engine/tasks.ts";
import { subscriptions } from "../../../pipeline/records/records.ts";
import { failureOf } from "../common/stripe-calls.ts";

/** Stripe ends a session by itself after a day. */
const SESSION_LIFE_MS = DAY_MS;
const MAX_SESSIONS = 20;
const RETRY_MS = 5 * MINUTE_MS;

interface OpenSession {
  id: string;
  openedAt: number;
}

declare module "../../../engine/tasks.ts" {
  interface Tasks {
    expireCheckouts: { sessions: OpenSession[] };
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
  for (const { before, after } of commit.edits(subscriptions)) {
    const held = before.snapshot && holdsPlan(commit.catalogue, before.snapshot) && before.snapshot.customerId;
    if (!after.snapshot || !holdsPlan(commit.catalogue, after.snapshot) || held === after.snapshot.customerId) continue;
    const { customerId } = after.snapshot;
    const { sessions } = await commit.peek(planCheckouts, customerId);
    await commit.update(planCheckouts, customerId, { sessions: [] });
    // A lone session is the one that was paid, unless the subscription was made some other way.
    const wasPaid = sessions.length === 1 && after.checkout !== null;
    const open = stillOpen(sessions, commit.now);
    if (open.length && !wasPaid) commit.spawn({ kind: "expireCheckouts", sessions: open });
  }
}

export async function expireCheckouts(
  commit: Commit,
  task: TaskOf<"expireCheckouts">,
  context: TaskContext,
): Promise<void> {
  const stripe = await context.stripe();
  const sessions = stillOpen(task.sessions, commit.now);
  for (const [n, { id }] of sessions.entries()) {
    try {
      await stripe?.checkout.sessions.expire(id);
    } catch (error) {
      // Stripe refuses for the one that was paid.
      if (failureOf(error).cause !== "busy") continue;
      return commit.spawn({ ...task, sessions: sessions.slice(n) }, commit.now + RETRY_MS);
    }
  }
}
