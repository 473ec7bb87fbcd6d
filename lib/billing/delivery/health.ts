// What a receiver's answers say of it, and what follows: when to heal its failed deliveries, and when to give up on it.
import { DAY_MS, MINUTE_MS } from "../common/time.ts";

const PROBE_EVERY_MS = 60 * MINUTE_MS;
/** Keeps a receiver that comes and goes from being sent its whole backlog every minute. */
const BACKLOG_EVERY_MS = 10 * MINUTE_MS;
/** Anything shorter is left to the retry schedule. */
const SHORTEST_OUTAGE_MS = 10 * MINUTE_MS;
/** A probe that fails renews `lastFailedAt`, so after this long there is nothing left to heal. */
const QUIET_MS = DAY_MS;
const GIVE_UP_AFTER_MS = 5 * DAY_MS;
/** The longest outage that must heal, and the time that healing may take. */
const LONGEST_OUTAGE_MS = 3 * DAY_MS + 2 * PROBE_EVERY_MS;
const SUBJECTS_KEPT = 20;
const LISTED_AFTER_PAUSE_MS = DAY_MS;
/** Times are renewed no more often than this, since each renewal is a write. */
const PRECISION_MS = MINUTE_MS;

/** What an event is about, as far as that can make a working receiver refuse it. */
export interface Subject {
  type: string;
  customerId: string | null;
}

/** One attempt at a receiver that has been given up. */
export interface Trial {
  eventId: string;
  at: number;
}

export interface Health {
  /** The first failed attempt since its last success. */
  failingSince: number | null;
  lastError: string | null;
  /** The first new event that it has refused since its last success. */
  refusingSince: number | null;
  /** The first that it refused so much later that an outage which began then could outlast the five days. */
  downSince: number | null;
  /** The first few subjects of those events. */
  refused: Subject[];
  trials: Trial[];
  /** When a delivery last ended as failed. */
  lastFailedAt: number | null;
  /** When healing last got a delivery through. */
  healedAt: number | null;
  /** It has shown that it works again, and has not yet been sent its backlog. */
  isBack: boolean;
  /** When the wait for the next probe began. */
  probedAt: number | null;
  backlogSentAt: number | null;
}

const NOT_FAILING = {
  failingSince: null,
  lastError: null,
  refusingSince: null,
  downSince: null,
  refused: [],
  trials: [],
};

export const HEALTHY: Health = {
  ...NOT_FAILING,
  lastFailedAt: null,
  healedAt: null,
  isBack: false,
  probedAt: null,
  backlogSentAt: null,
};

export type Finding =
  | { kind: "accepted"; at: number }
  /** An attempt failed: an event's first, a later one by the schedule or a replay, or one of healing. */
  | { kind: "refused"; at: number; error: string; attempt: "first" | "retry" | "healing"; subject: Subject }
  /** A delivery ended as failed. */
  | { kind: "failed"; at: number }
  /** Healing got a delivery through. */
  | { kind: "healed"; at: number };

const isNews = (at: number, known: number | null): boolean => known === null || at >= known + PRECISION_MS;

const isHealing = ({ lastFailedAt, probedAt }: Health): boolean =>
  lastFailedAt !== null && probedAt !== null && probedAt <= lastFailedAt + QUIET_MS;

export const hasRefused = ({ refused }: Health, subject: Subject): boolean =>
  refused.some(({ type, customerId }) => type === subject.type && customerId === subject.customerId);

function afterRefusal(health: Health, { at, error, attempt, subject }: Finding & { kind: "refused" }): Health {
  // It has refused this event before, so that alone does not show a working receiver to be failing.
  if (attempt === "healing" && health.failingSince === null) return health;
  const failing = { ...health, failingSince: health.failingSince ?? at, lastError: error };
  if (attempt !== "first") return failing;
  const refusingSince = health.refusingSince ?? at;
  const isLate = at + LONGEST_OUTAGE_MS > refusingSince + GIVE_UP_AFTER_MS;
  const downSince = health.downSince ?? (isLate ? at : null);
  const refused = hasRefused(health, subject) ? health.refused : [...health.refused, subject];
  return { ...failing, refusingSince, downSince, refused: refused.slice(0, SUBJECTS_KEPT) };
}

export function afterFinding(health: Health, finding: Finding): Health {
  const { at } = finding;
  switch (finding.kind) {
    case "accepted": {
      const endsOutage = health.refusingSince !== null && at >= health.refusingSince + SHORTEST_OUTAGE_MS;
      return { ...health, ...NOT_FAILING, isBack: health.isBack || endsOutage };
    }
    case "refused":
      return afterRefusal(health, finding);
    case "failed":
      if (!isNews(at, health.lastFailedAt)) return health;
      return { ...health, lastFailedAt: at, probedAt: isHealing(health) ? health.probedAt : at };
    case "healed":
      return isNews(at, health.healedAt) ? { ...health, healedAt: at, isBack: true } : health;
  }
}

/**
 * A probe is the hourly pass, and the other follows the receiver's return. Each tries every failed delivery, since a
 * sample could hold only events that the receiver always refuses.
 */
export type HealingPass = "probe" | "backlog";

export function duePass(health: Health, now: number): HealingPass | null {
  const { isBack, backlogSentAt, probedAt } = health;
  if (isBack && now >= (backlogSentAt ?? 0) + BACKLOG_EVERY_MS) return "backlog";
  // Format 1 did not note failures, so every receiver is looked at once.
  if (probedAt === null) return "probe";
  return isHealing(health) && now >= probedAt + PROBE_EVERY_MS ? "probe" : null;
}

export function afterPass(health: Health, pass: HealingPass, now: number): Health {
  if (pass === "probe") return { ...health, probedAt: now };
  return { ...health, probedAt: now, backlogSentAt: now, isBack: false };
}

/**
 * Whether it has done nothing but fail for five days. A resume, at `activeSince`, starts the count again. The first
 * refusals may have been the events' fault, so what could be a later outage is given its time to heal.
 */
export function isDead({ refusingSince, downSince, lastFailedAt }: Health, activeSince: number): boolean {
  if (refusingSince === null || lastFailedAt === null) return false;
  const failedForMs = lastFailedAt - Math.max(refusingSince, activeSince);
  return failedForMs >= GIVE_UP_AFTER_MS && lastFailedAt - (downSince ?? refusingSince) >= LONGEST_OUTAGE_MS;
}

export const isLongPause = (pausedAt: number, now: number): boolean => now - pausedAt >= LISTED_AFTER_PAUSE_MS;
