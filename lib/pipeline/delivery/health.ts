// A receiver's health as it is stored. It is written when it changes, not for each attempt.
import { isDeepStrictEqual } from "node:util";
import { afterFinding, type Finding, HEALTHY, type Health } from "../../billing/delivery/health.ts";
import type { Context } from "../../engine/ports.ts";
import { type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import { getAll } from "../../engine/store/reading.ts";
import type { ReadStore, Write } from "../../engine/store/store.ts";
import type { AttemptRecord, Delivery } from "./deliveries.ts";

export type { Health };

export const healthOf = (receiverId: string): Singleton<Health> => singleton(`health#${receiverId}`, HEALTHY);

/** Format 1 stored fewer fields. */
export const healthFrom = (stored: unknown): Health => ({ ...HEALTHY, ...(stored as Partial<Health>) });

export async function readHealth(store: ReadStore, receiverIds: readonly string[]): Promise<Health[]> {
  const keys = receiverIds.map((id) => healthOf(id).key);
  return (await getAll(store, keys)).map((item) => healthFrom(item?.data));
}

export const updateHealth = (
  context: Context,
  receiverId: string,
  change: (health: Health, also: Write[]) => Health,
): Promise<Health> =>
  updateSingleton(context, healthOf(receiverId), (stored, also) => change(healthFrom(stored), also));

/** `before` is the delivery as it was when the attempt began. */
export function findingOfAttempt(before: Delivery, { at, error }: AttemptRecord, isTrial: boolean): Finding {
  if (error === null) return { kind: "accepted", at };
  const { type, customerId, healUntil, attempts } = before;
  const refusal = { kind: "refused", at, error, subject: { type, customerId } } as const;
  if (isTrial || healUntil !== undefined) return { ...refusal, attempt: "healing" };
  return { ...refusal, attempt: attempts.length ? "retry" : "first" };
}

/** These come from the record, so a message that is repeated after a crash finds them again. */
export function findingsOfEnd({ status, dueAt, healUntil }: Delivery): Finding[] {
  if (status === "failed") return [{ kind: "failed", at: dueAt }];
  return status === "delivered" && healUntil !== undefined ? [{ kind: "healed", at: dueAt }] : [];
}

/** `known` is the health that was read before the attempts. */
export async function noteFindings(
  context: Context,
  receiverId: string,
  known: Health,
  findings: readonly Finding[],
): Promise<void> {
  const withFindings = (health: Health): Health => findings.reduce(afterFinding, health);
  if (!isDeepStrictEqual(withFindings(known), known)) await updateHealth(context, receiverId, withFindings);
}
