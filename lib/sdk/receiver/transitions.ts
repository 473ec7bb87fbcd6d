// Which hooks a change of a subscription calls. It goes by the two snapshots alone, so it needs no memory.
import type { SubscriptionSnapshot } from "../../billing/wire/wire.ts";

export const TRANSITION_HOOKS = [
  "onOwnerChange",
  "onTrialStart",
  "onSubscribe",
  "onSuspend",
  "onCancel",
  "onPlanChange",
] as const;

export type TransitionHook = (typeof TRANSITION_HOOKS)[number];

export interface Transition {
  previous: SubscriptionSnapshot | null;
  subscription: SubscriptionSnapshot;
}

export interface TransitionCall extends Transition {
  name: TransitionHook;
}

type Stage = "unstarted" | "trial" | "subscribed" | "suspended" | "ended";

function stageOf(subscription: SubscriptionSnapshot | null): Stage {
  if (!subscription || subscription.status === "incomplete") return "unstarted";
  if (subscription.stripeStatus === "incomplete_expired") return "unstarted";
  if (subscription.status === "canceled") return "ended";
  if (subscription.suspended || subscription.status === "unpaid") return "suspended";
  return subscription.status === "trialing" ? "trial" : "subscribed";
}

function stageHook(from: Stage, to: Stage): TransitionHook | null {
  if (from === to) return null;
  switch (to) {
    case "trial":
      return "onTrialStart";
    case "subscribed":
      return "onSubscribe";
    case "suspended":
      return from === "unstarted" ? null : "onSuspend";
    case "ended":
      return "onCancel";
    case "unstarted":
      return null;
  }
}

export function transitionCalls({ previous, subscription }: Transition): TransitionCall[] {
  const hasMoved = previous !== null && previous.customerId !== subscription.customerId;
  // To its new owner a subscription is new, but one that had ended does not end again.
  const known = hasMoved && stageOf(previous) !== "ended" ? null : previous;
  const entered = stageHook(stageOf(known), stageOf(subscription));
  const calls: TransitionCall[] = [];
  if (hasMoved) calls.push({ name: "onOwnerChange", previous, subscription });
  if (entered) calls.push({ name: entered, previous: known, subscription });
  if (known && known.planKey !== subscription.planKey) calls.push({ name: "onPlanChange", previous, subscription });
  return calls;
}

/** The subscription as billhook has it now, or null if it is not this customer's. */
export type FindSubscription = (customerId: string, id: string) => Promise<SubscriptionSnapshot | null>;

/**
 * A late event's call, with the subscription as it is now, or null if it would undo what a later event has done.
 * Nothing is lost by leaving it out: whichever event brings the stage back makes the same call.
 */
export async function lateCall(call: TransitionCall, find: FindSubscription): Promise<TransitionCall | null> {
  const { name, previous, subscription } = call;
  if (name === "onOwnerChange") {
    const returned = previous && (await find(previous.customerId, subscription.id));
    const grantsAgain = ["trial", "subscribed"].includes(stageOf(returned));
    return grantsAgain ? null : call;
  }
  const present = await find(subscription.customerId, subscription.id);
  if (!present) return null;
  const stillHolds =
    name === "onPlanChange" ? present.planKey === subscription.planKey : stageOf(present) === stageOf(subscription);
  return stillHolds ? { ...call, subscription: present } : null;
}
