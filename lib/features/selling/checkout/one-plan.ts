// A customer has at most one checkout for a plan that can be paid. A session's url is handed out only once Stripe has
// closed the one before it, and it has taken that one's place in the table.

import type Stripe from "stripe";
import { fingerprint } from "../../../billing/common/digest.ts";
import { DAY_MS, HOUR_MS } from "../../../billing/common/time.ts";
import { holdsPlan, isStarting } from "../../../billing/selling/checkout.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { TaskContext } from "../../../engine/handlers.ts";
import type { Context } from "../../../engine/ports.ts";
import { BusyError } from "../../../engine/refusals.ts";
import { readRecord, type Table } from "../../../engine/store/tables.ts";
import type { TaskOf } from "../../../engine/tasks.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { customers, type SubscriptionRecord, subscriptions } from "../../../pipeline/records/records.ts";
import { listSubscriptions } from "../../customers/lists.ts";
import { conflict } from "../common/refusals.ts";
import { tryAgainLater } from "../common/retry.ts";
import { failureOf, idOf, unlessMissing, unlessRefused } from "../common/stripe-calls.ts";

type Session = Stripe.Checkout.Session;

interface PlanCheckout {
  sessionId: string;
  openedAt: number;
  /** Of the session's parameters. */
  fingerprint: string;
}

declare module "../../../engine/tasks.ts" {
  interface Tasks {
    expireCheckout: { checkout: PlanCheckout; since: number };
  }
}

/** By customer. */
const planCheckouts: Table<{ latest: PlanCheckout | null }> = { kind: "checkout", blank: { latest: null } };

/** Stripe ends a session by itself after a day. */
const SESSION_LIFE_MS = DAY_MS;
/** For this long, the same request gets the same session, so that a double click does not close its own page. */
const REUSE_MS = HOUR_MS;
const MAX_TRIES = 10;

const mayBeOpen = ({ openedAt }: PlanCheckout, now: number): boolean => now < openedAt + SESSION_LIFE_MS;

const retrieve = (stripe: Stripe, id: string): Promise<Session | null> =>
  unlessMissing(stripe.checkout.sessions.retrieve(id));

const expire = (stripe: Stripe, id: string): Promise<Session | null> =>
  unlessRefused(stripe.checkout.sessions.expire(id));

/** Gives the session as it then is. Stripe refuses to expire one that has been paid meanwhile. */
async function close(stripe: Stripe, session: Session | null): Promise<Session | null> {
  if (session?.status !== "open") return session;
  return (await expire(stripe, session.id)) ?? retrieve(stripe, session.id);
}

async function refuseUnlessOver({ store }: Context, session: Session | null): Promise<void> {
  if (session?.status === "open") throw new BusyError("The customer is paying another checkout for a plan. Try again");
  if (!session?.subscription) return;
  const { snapshot } = await readRecord(store, subscriptions, idOf(session.subscription));
  if (!isStarting(snapshot)) return;
  const remedy = "Once Stripe has told of its subscription, change that with POST /v1/subscriptions/change";
  throw conflict(`The customer has paid another checkout for a plan. ${remedy}`);
}

async function refuseSecondPlan(context: Context, customerId: string): Promise<void> {
  const { rows } = await listSubscriptions(context, { customerId, limit: 100 });
  const held = rows.find((subscription) => holdsPlan(context.settings.catalogue, subscription));
  if (!held) return;
  if (held.cancelsAt) {
    const remedy = "Withdraw that with POST /v1/subscriptions/resume, and then change it if they want another";
    throw conflict(`The customer has the plan ${JSON.stringify(held.planKey)}, which is set to end. ${remedy}`);
  }
  const remedy = "Change it with POST /v1/subscriptions/change. A product to be held beside a plan needs addOn: true";
  throw conflict(`The customer has the plan ${JSON.stringify(held.planKey)}, which is ${held.status}. ${remedy}`);
}

/** Gives the latest session if it can serve this request too. Otherwise it closes that, or refuses the request. */
async function reuseOrClose(
  context: Context,
  stripe: Stripe,
  customerId: string,
  latest: PlanCheckout | null,
  wanted: string,
): Promise<Session | null> {
  const session = latest && (await retrieve(stripe, latest.sessionId));
  const isSame = latest?.fingerprint === wanted && context.clock.now() < latest.openedAt + REUSE_MS;
  const reused = isSame && session?.status === "open" ? session : null;
  if (!reused) await refuseUnlessOver(context, await close(stripe, session));
  await refuseSecondPlan(context, customerId);
  return reused;
}

/** False if another call has replaced `closed` first. */
async function replace(
  context: PipelineContext,
  customerId: string,
  closed: PlanCheckout | null,
  next: Omit<PlanCheckout, "openedAt">,
): Promise<boolean> {
  const { result } = await commitRequest(context, async (commit) => {
    const { latest } = await commit.read(planCheckouts, customerId);
    if (latest?.sessionId !== closed?.sessionId) return latest?.sessionId === next.sessionId;
    // A plan may have arrived while Stripe made the session.
    await commit.read(customers, customerId);
    await refuseSecondPlan(context, customerId);
    await commit.update(planCheckouts, customerId, { latest: { ...next, openedAt: commit.now } });
    return true;
  });
  return result;
}

export async function openPlanSession(
  context: PipelineContext,
  stripe: Stripe,
  customerId: string,
  params: Stripe.Checkout.SessionCreateParams,
): Promise<Session> {
  const wanted = fingerprint(params);
  let created: Session | undefined;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const { latest } = await readRecord(context.store, planCheckouts, customerId);
    const reused = await reuseOrClose(context, stripe, customerId, latest, wanted);
    if (reused) {
      if (created && created.id !== reused.id) await expire(stripe, created.id);
      return reused;
    }
    created ??= await stripe.checkout.sessions.create(params);
    if (await replace(context, customerId, latest, { sessionId: created.id, fingerprint: wanted })) return created;
  }
  throw new BusyError("Other checkouts are being opened for this customer. Try again");
}

/** A plan can also come from elsewhere, such as Stripe's Dashboard or a Payment Link. */
export async function closeCheckoutsOfSubscribers(commit: Commit): Promise<void> {
  const planHolder = ({ snapshot }: SubscriptionRecord): string | null =>
    snapshot && holdsPlan(commit.catalogue, snapshot) ? snapshot.customerId : null;
  for (const { before, after } of commit.edits(subscriptions)) {
    const customerId = planHolder(after);
    if (customerId === null || customerId === planHolder(before)) continue;
    const { latest } = await commit.peek(planCheckouts, customerId);
    if (latest && mayBeOpen(latest, commit.now)) {
      commit.spawn({ kind: "expireCheckout", checkout: latest, since: commit.now });
    }
  }
}

export async function expireCheckout(
  commit: Commit,
  task: TaskOf<"expireCheckout">,
  context: TaskContext,
): Promise<void> {
  const stripe = await context.stripe();
  if (!stripe || !mayBeOpen(task.checkout, commit.now)) return;
  try {
    await close(stripe, await retrieve(stripe, task.checkout.sessionId));
  } catch (error) {
    if (failureOf(error).cause === "busy") tryAgainLater(commit, context, task, task.since);
  }
}
