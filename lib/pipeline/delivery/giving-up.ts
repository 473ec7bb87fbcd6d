// A receiver that stays dead is paused. If a trial shows that it works after all, it is resumed.
import { type Health, isDead } from "../../billing/delivery/health.ts";
import { chooseTrial, isTrialDue, withTrial } from "../../billing/delivery/trials.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { indexedItemPage } from "../../engine/store/reading.ts";
import { type Delivery, openList } from "./deliveries.ts";
import { updateHealth } from "./health.ts";
import { isGivenUp, pausedAt, type Receiver, updateReceivers } from "./receivers.ts";

/** A trial is chosen among this many of the newest deliveries that wait. */
const CANDIDATES = 25;

export const mustGiveUp = ({ status, statusChangedAt = 0 }: Receiver, health: Health): boolean =>
  status === "active" && isDead(health, statusChangedAt);

async function setStatus(
  context: Context,
  status: "active" | "paused",
  applies: (receiver: Receiver) => boolean,
): Promise<void> {
  const now = context.clock.now();
  const isRevived = status === "active";
  const changes = { status, isGivenUp: !isRevived, isRevived, statusChangedAt: now, updatedAt: now };
  await updateReceivers(context, (all) => all.map((each) => (applies(each) ? { ...each, ...changes } : each)));
}

export const giveUp = (context: Context, receiverId: string, health: Health): Promise<void> =>
  setStatus(context, "paused", (each) => each.id === receiverId && mustGiveUp(each, health));

async function startTrial(context: Context, receiverId: string, givenUpAt: number): Promise<void> {
  const request = { pks: [openList(receiverId)], descending: true, limit: CANDIDATES };
  const { rows } = await indexedItemPage<Delivery>(context.store, request);
  if (!rows.length) return;
  const waiting = rows.map(({ data }) => data);
  const now = context.clock.now();
  await updateHealth(context, receiverId, (health, also) => {
    const chosen = chooseTrial(health, waiting);
    if (!chosen || !isTrialDue(health, givenUpAt, now)) return health;
    const { eventId } = chosen;
    also.push(putTask({ kind: "enqueueDelivery", receiverId, eventId }, now));
    return withTrial(health, givenUpAt, { eventId, at: now });
  });
}

export async function reconsider(context: Context, receiver: Receiver, health: Health): Promise<void> {
  const givenUpAt = pausedAt(receiver);
  const hasAccepted = health.refusingSince === null;
  if (hasAccepted) await setStatus(context, "active", (each) => each.id === receiver.id && isGivenUp(each));
  else if (isTrialDue(health, givenUpAt, context.clock.now())) await startTrial(context, receiver.id, givenUpAt);
}
