// The registry of receivers. It is one item, so that one consistent read shows them all.
import { randomBytes } from "node:crypto";
import { MINUTE_MS, SECOND_MS } from "../../billing/common/time.ts";
import { unionOfFilters } from "../../billing/wire/event-filter.ts";
import { EVENT_TYPES, type EventFilter, type EventType } from "../../billing/wire/wire.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context, ReceiverKind } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { readSingleton, type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import { RETENTION_MS } from "../../engine/store/keys.ts";
import type { Write } from "../../engine/store/store.ts";
import type { Task } from "../../engine/tasks.ts";
import { putUsageFlags } from "./usage-flags.ts";

const MAX_RECEIVERS = 50;
const REMOVED_KEPT = 10;
/** By then a worker that saw the pause has put its deliveries aside, and the index shows them. */
const RESUME_AGAIN_MS = 30 * SECOND_MS;
/** Takes in what was committed after a step of the clock, but before anything noticed the step. */
const REWIND_MS = 15 * MINUTE_MS;

/** What the app asks for through the API, or the config declares. */
export interface Registration {
  key?: string;
  events: EventFilter;
  description?: string;
  integration?: string;
}

export interface Receiver {
  id: string;
  kind: ReceiverKind;
  /** A URL, a destination's kind and key, or the address that mail comes from. */
  address: string;
  status: "active" | "paused" | "removed";
  /** When it was last paused or resumed. Format 1 did not note it. */
  statusChangedAt?: number;
  /** billhook paused it, because it had only failed for days. */
  isGivenUp?: boolean;
  /** billhook resumed it, because a trial got through. */
  isRevived?: boolean;
  registered: Registration | null;
  declared: Registration | null;
  /** When its declaration last gained a type or a new address. */
  declaredAt?: number;
  /** The last change of its declared address. */
  moved?: { from: string; at: number };
  /** For each type that it takes, from when. Read it through `takenSince`. */
  since: Partial<Record<EventType, number>>;
  /** Newest first. There are two during a rotation. */
  signingSecrets: string[];
  createdAt: number;
  updatedAt: number;
}

type Registrant = "registered" | "declared";

export interface Enrolment extends Registration {
  kind: ReceiverKind;
  address: string;
}

export const receivers: Singleton<Receiver[]> = singleton("receivers", []);

export const newSigningSecret = (): string => `whsec_${randomBytes(32).toString("hex")}`;

export const filterOf = ({ registered, declared }: Pick<Receiver, "registered" | "declared">): EventFilter =>
  unionOfFilters(registered?.events ?? [], declared?.events ?? []);

/** A receiver of `*` also takes the types that a later release adds, for which it has no time stored. */
function takenSince(receiver: Receiver, type: EventType): number | undefined {
  const times = Object.values(receiver.since);
  const takesNewTypes = times.length > 0 && filterOf(receiver) === "*";
  return receiver.since[type] ?? (takesNewTypes ? Math.max(...times) : undefined);
}

/** Whether a receiver is owed an event that was projected at `at`. */
export function isOwed(receiver: Receiver, type: EventType, at: number): boolean {
  const since = takenSince(receiver, type);
  return receiver.status !== "removed" && since !== undefined && since <= at;
}

/** A paused receiver counts, since its events wait for it. */
export const anyTakes = (all: readonly Receiver[], type: EventType): boolean =>
  all.some((receiver) => isOwed(receiver, type, Number.POSITIVE_INFINITY));

export const isGivenUp = (receiver: Receiver): boolean => receiver.status === "paused" && receiver.isGivenUp === true;

export const pausedAt = ({ statusChangedAt, updatedAt }: Receiver): number => statusChangedAt ?? updatedAt;

export function receiverIn(all: readonly Receiver[], id: string, { evenRemoved = false } = {}): Receiver {
  const receiver = all.find((each) => each.id === id && (evenRemoved || each.status !== "removed"));
  if (receiver) return receiver;
  throw new RefusedError("not_found", 'There is no such receiver. "billhook receivers" lists them');
}

/** The tasks that see to the deliveries of a receiver that has been removed or resumed. */
function followUps({ settings }: Context, before: Receiver | undefined, after: Receiver, now: number): Write[] {
  const { id: receiverId, status } = after;
  if (status === "removed" && before?.status !== "removed")
    return [putTask({ kind: "retireReceiver", receiverId }, now)];
  if (status !== "active" || before?.status !== "paused") return [];
  const resumes = [now, now + RESUME_AGAIN_MS].map((at) => putTask({ kind: "resumeDeliveries", receiverId }, at));
  // The time for healing may have run out during the pause. After a trial, what failed may be what it always refuses.
  const { autoReplay } = settings.catalogue;
  const catchUp: Task = after.isRevived
    ? { kind: "healDeliveries", receiverId, healedAt: null, includesExpired: true }
    : { kind: "replayDeliveries", receiverId };
  const catchesUp = autoReplay || (before.isGivenUp && !after.isRevived);
  return catchesUp ? [putTask(catchUp, now), ...resumes] : resumes;
}

/** A receiver cannot have registered in the future. If it seems to have, the clock has stepped back since. */
function rewound(receiver: Receiver, now: number): Receiver {
  const since = Object.entries(receiver.since).map(([type, at]) => [type, at > now ? now - REWIND_MS : at]);
  return { ...receiver, since: Object.fromEntries(since) };
}

/** Every change of the registry also mends it after a step of the clock. Each sweep makes one. */
export function updateReceivers(context: Context, change: (all: Receiver[]) => Receiver[]): Promise<Receiver[]> {
  return updateSingleton(context, receivers, (before, also) => {
    const now = context.clock.now();
    const after = change(before.map((receiver) => rewound(receiver, now)));
    for (const receiver of after) {
      const was = before.find(({ id }) => id === receiver.id);
      also.push(...followUps(context, was, receiver, now));
    }
    const isWatched = anyTakes(after, "usage.updated");
    if (isWatched !== anyTakes(before, "usage.updated")) also.push(...putUsageFlags(isWatched));
    return after;
  });
}

/** The registry, for deciding who is owed an event that has just been committed. */
export async function currentReceivers(context: Context): Promise<Receiver[]> {
  const all = await readSingleton(context.store, receivers);
  const now = context.clock.now();
  const isAhead = all.some(({ since }) => Object.values(since).some((at) => at > now));
  return isAhead ? updateReceivers(context, (mended) => mended) : all;
}

export function withRegistrations(receiver: Receiver, changes: Partial<Receiver>, now: number): Receiver {
  const next = { ...receiver, ...changes };
  const filter = filterOf(next);
  const types = filter === "*" ? EVENT_TYPES : filter;
  const since = Object.fromEntries(types.map((type) => [type, takenSince(receiver, type) ?? now]));
  return next.registered || next.declared ? { ...next, since } : { ...next, status: "removed", updatedAt: now };
}

/** A removed receiver stays to name its deliveries. Only a few do, because every delivery reads the registry. */
function withoutForgotten(all: Receiver[], now: number): Receiver[] {
  const remembered = all
    .filter(({ status, updatedAt }) => status === "removed" && updatedAt > now - RETENTION_MS)
    .sort((a, b) => a.updatedAt - b.updatedAt)
    .slice(-REMOVED_KEPT);
  return all.filter((receiver) => receiver.status !== "removed" || remembered.includes(receiver));
}

export const hostOf = ({ kind, address }: Pick<Receiver, "kind" | "address">): string =>
  kind === "http" ? new URL(address).host : kind;

const newReceiverId = (): string => `whe_${randomBytes(12).toString("hex")}`;

/** Splits in two a receiver that both the app and the config want. The app's keeps the id, and both keep the secret. */
function split(receiver: Receiver, now: number): Record<Registrant, Receiver> {
  const twin = { ...receiver, id: newReceiverId(), since: {}, createdAt: now, updatedAt: now };
  return {
    registered: withRegistrations(receiver, { declared: null }, now),
    declared: withRegistrations(twin, { registered: null }, now),
  };
}

/** The same address, or the same key on the same host, is the same receiver. */
export function enrol(
  all: Receiver[],
  registrant: Registrant,
  enrolment: Enrolment,
  now: number,
): [Receiver[], Receiver] {
  const { kind, address, ...registration } = enrolment;
  const live = all.filter(({ status }) => status !== "removed");
  const atAddress = live.find((receiver) => receiver.kind === kind && receiver.address === address);
  const withKey = live.find(
    (each) =>
      each !== atAddress &&
      registration.key &&
      each[registrant]?.key === registration.key &&
      hostOf(each) === hostOf(enrolment),
  );
  if (!atAddress && withKey?.registered && withKey.declared) {
    // Of the app and the config, one moves, and the other still wants the old address.
    const both = all.flatMap((receiver) => (receiver === withKey ? Object.values(split(receiver, now)) : receiver));
    return enrol(both, registrant, enrolment, now);
  }
  const known = atAddress ?? withKey;
  if (known) {
    const updated = withRegistrations(known, { address, [registrant]: registration }, now);
    // When the second of them follows, it gives up the old address. The two halves are known by their shared secret.
    const isLeft = (each: Receiver): boolean => each === withKey && each.signingSecrets[0] === known.signingSecrets[0];
    const change = (each: Receiver): Receiver =>
      isLeft(each) ? withRegistrations(each, { [registrant]: null }, now) : each;
    return [all.map((receiver) => (receiver === known ? updated : change(receiver))), updated];
  }
  if (registrant === "registered" && live.length >= MAX_RECEIVERS) {
    throw new RefusedError("conflict", `There are ${MAX_RECEIVERS} receivers already. Remove one first`);
  }
  const blank: Receiver = {
    id: newReceiverId(),
    kind,
    address,
    signingSecrets: [newSigningSecret()],
    status: "active",
    registered: null,
    declared: null,
    since: {},
    createdAt: now,
    updatedAt: now,
  };
  const added = withRegistrations(blank, { [registrant]: registration }, now);
  return [[...withoutForgotten(all, now), added], added];
}
