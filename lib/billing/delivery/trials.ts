// A quiet receiver that was sent only events which it cannot handle looks like a dead one, and is given up like one.
// Only another kind of event can tell them apart, so a few single attempts are spent on that.
import { DAY_MS, MINUTE_MS } from "../common/time.ts";
import { type Health, hasRefused, type Subject, type Trial } from "./health.ts";

/** Before each trial, from the one before. Together they outlast an outage that the first one meets. */
const WAITS_MS = [0, 120 * MINUTE_MS, DAY_MS, 2 * DAY_MS];
/** Refusing this many customers, days apart, is not the events' fault. */
const CONVINCING_CUSTOMERS = 3;

interface Waiting extends Subject {
  eventId: string;
  attempts: readonly { at: number }[];
}

const trialsSince = ({ trials }: Health, givenUpAt: number): Trial[] => trials.filter(({ at }) => at >= givenUpAt);

function isSurelyDead({ refused, downSince }: Health): boolean {
  const customers = new Set(refused.map(({ customerId }) => customerId));
  return downSince !== null && customers.size >= CONVINCING_CUSTOMERS;
}

export function isTrialDue(health: Health, givenUpAt: number, now: number): boolean {
  const trials = trialsSince(health, givenUpAt);
  const waitMs = WAITS_MS[trials.length];
  if (waitMs === undefined || isSurelyDead(health)) return false;
  return now >= (trials.at(-1)?.at ?? givenUpAt) + waitMs;
}

/** The least tried event, and of those the least like what was refused. None if all are just like it. */
export function chooseTrial(health: Health, waiting: readonly Waiting[]): Waiting | undefined {
  const likeness = ({ type, customerId }: Subject): number =>
    health.refused.filter((refused) => refused.type === type || refused.customerId === customerId).length;
  const unlike = waiting.filter((delivery) => !hasRefused(health, delivery));
  return unlike.toSorted((a, b) => a.attempts.length - b.attempts.length || likeness(a) - likeness(b))[0];
}

export const withTrial = (health: Health, givenUpAt: number, trial: Trial): Health => ({
  ...health,
  trials: [...trialsSince(health, givenUpAt), trial],
});

/** Whether a delivery has been chosen for a trial, and has not had that attempt. */
export function awaitsTrial({ trials }: Health, { eventId, attempts }: Waiting): boolean {
  const trial = trials.at(-1);
  return trial?.eventId === eventId && attempts.every(({ at }) => at < trial.at);
}
