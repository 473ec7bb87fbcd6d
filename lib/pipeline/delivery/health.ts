// Whether a receiver is failing. It is written when that changes, not for each attempt.
import { isDeepStrictEqual } from "node:util";
import { SECOND_MS } from "../../billing/common/time.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import type { AttemptRecord } from "./deliveries.ts";

export interface Health {
  failingSince: number | null;
  lastError: string | null;
  /** Some delivery has failed for good, and has not had its automatic replay. */
  awaitsReplay: boolean;
}

/** Lets the index catch up with the failures that the replay is to find. */
const AUTO_REPLAY_DELAY_MS = 30 * SECOND_MS;

export const healthOf = (receiverId: string): Singleton<Health> =>
  singleton<Health>(`health#${receiverId}`, { failingSince: null, lastError: null, awaitsReplay: false });

export interface Findings {
  /** In the order in which they ended. */
  attempts: AttemptRecord[];
  foundReplayable: boolean;
}

function nextHealth(health: Health, { attempts, foundReplayable }: Findings): Health {
  const last = attempts.at(-1);
  const awaitsReplay = foundReplayable || (health.awaitsReplay && !attempts.some(({ error }) => error === null));
  if (!last) return { ...health, awaitsReplay };
  return {
    failingSince: last.error === null ? null : (health.failingSince ?? last.at),
    lastError: last.error,
    awaitsReplay,
  };
}

export async function updateHealth(
  context: Context,
  receiverId: string,
  known: Health,
  findings: Findings,
): Promise<void> {
  // `known` is from before the attempts, and the replay that it awaited may have run since.
  if (!findings.foundReplayable && isDeepStrictEqual(nextHealth(known, findings), known)) return;
  const { settings, clock } = context;
  await updateSingleton(context, healthOf(receiverId), (health, also) => {
    const next = nextHealth(health, findings);
    if (settings.catalogue.autoReplay && health.awaitsReplay && !next.awaitsReplay) {
      const dueAt = clock.now() + AUTO_REPLAY_DELAY_MS / settings.timeScale;
      also.push(putTask({ kind: "replayDeliveries", receiverId, automatic: true }, dueAt));
    }
    return next;
  });
}
