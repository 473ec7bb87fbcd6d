// The registry of receivers. It is one item, so that one consistent read shows them all.
import { randomBytes } from "node:crypto";
import { receiverUrl } from "../../billing/catalogue/catalogue.ts";
import { SECOND_MS } from "../../billing/common/time.ts";
import { unionOfFilters } from "../../billing/wire/event-filter.ts";
import { EVENT_TYPES, type EventFilter, type EventType } from "../../billing/wire/wire.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context, ReceiverKind, Settings } from "../../engine/ports.ts";
import { type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import { RefusedError } from "../../engine/store/errors.ts";
import { RETENTION_MS } from "../../engine/store/keys.ts";
import { addressProblem } from "./address-guard.ts";

const MAX_RECEIVERS = 50;
const REMOVED_KEPT = 10;
/** By then a worker that saw the pause has put its deliveries aside, and the index shows them. */
const RESUME_AGAIN_MS = 30 * SECOND_MS;

/** One party's wish for a receiver: the app's through the API, or the config's. */
interface Wish {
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
  registered: Wish | null;
  declared: Wish | null;
  /** For each type that it takes, from when. */
  since: Partial<Record<EventType, number>>;
  /** Newest first. There are two during a rotation. */
  signingSecrets: string[];
  createdAt: number;
  updatedAt: number;
}

type Party = "registered" | "declared";

interface Application extends Wish {
  kind: ReceiverKind;
  address: string;
}

export const receivers: Singleton<Receiver[]> = singleton("receivers", []);

export const newSigningSecret = (): string => `whsec_${randomBytes(32).toString("hex")}`;

export const filterOf = ({ registered, declared }: Pick<Receiver, "registered" | "declared">): EventFilter =>
  unionOfFilters(registered?.events ?? [], declared?.events ?? []);

/** Whether a receiver is owed an event that was projected at `at`. */
export const isOwed = ({ status, since }: Receiver, type: EventType, at: number): boolean =>
  status !== "removed" && (since[type] ?? Number.POSITIVE_INFINITY) <= at;

export function receiverIn(all: readonly Receiver[], id: string, { evenRemoved = false } = {}): Receiver {
  const receiver = all.find((each) => each.id === id && (evenRemoved || each.status !== "removed"));
  if (receiver) return receiver;
  throw new RefusedError("not_found", 'There is no such receiver. "billhook receivers" lists them');
}

/** Changes the registry, together with the tasks that see to the deliveries of whoever is removed or resumed. */
export function updateReceivers(context: Context, change: (all: Receiver[]) => Receiver[]): Promise<Receiver[]> {
  return updateSingleton(context, receivers, (before, also) => {
    const after = change(before);
    const now = context.clock.now();
    for (const { id: receiverId, status } of after) {
      const was = before.find(({ id }) => id === receiverId)?.status;
      if (status === "removed" && was !== "removed") also.push(putTask({ kind: "retireReceiver", receiverId }, now));
      if (status === "active" && was === "paused") {
        also.push(...[now, now + RESUME_AGAIN_MS].map((at) => putTask({ kind: "resumeDeliveries", receiverId }, at)));
      }
    }
    return after;
  });
}

function withWishes(receiver: Receiver, changes: Partial<Receiver>, now: number): Receiver {
  const next = { ...receiver, ...changes };
  const filter = filterOf(next);
  const since = Object.fromEntries(
    (filter === "*" ? EVENT_TYPES : filter).map((type) => [type, receiver.since[type] ?? now]),
  );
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

const hostOf = ({ kind, address }: Pick<Receiver, "kind" | "address">): string =>
  kind === "http" ? new URL(address).host : kind;

const newReceiverId = (): string => `whe_${randomBytes(12).toString("hex")}`;

/** Parts a receiver that both the app and the config want. The app's keeps the id, and both keep the secret. */
function parted(receiver: Receiver, now: number): Record<Party, Receiver> {
  const twin = { ...receiver, id: newReceiverId(), since: {}, createdAt: now, updatedAt: now };
  return {
    registered: withWishes(receiver, { declared: null }, now),
    declared: withWishes(twin, { registered: null }, now),
  };
}

/** The same address, or the same key on the same host, is the same receiver. */
function enrol(all: Receiver[], party: Party, application: Application, now: number): [Receiver[], Receiver] {
  const { kind, address, ...wish } = application;
  const live = all.filter(({ status }) => status !== "removed");
  const atAddress = live.find((receiver) => receiver.kind === kind && receiver.address === address);
  const withKey = live.find(
    (each) => each !== atAddress && wish.key && each[party]?.key === wish.key && hostOf(each) === hostOf(application),
  );
  if (!atAddress && withKey?.registered && withKey.declared) {
    // One party moves, and the other still wants the old address.
    const both = all.flatMap((receiver) => (receiver === withKey ? Object.values(parted(receiver, now)) : receiver));
    return enrol(both, party, application, now);
  }
  const known = atAddress ?? withKey;
  if (known) {
    const updated = withWishes(known, { address, [party]: wish }, now);
    // The party that stayed behind has now followed, to a twin that was sent the same events meanwhile.
    const isLeft = (each: Receiver): boolean => each === withKey && each.signingSecrets[0] === known.signingSecrets[0];
    const change = (each: Receiver): Receiver => (isLeft(each) ? withWishes(each, { [party]: null }, now) : each);
    return [all.map((receiver) => (receiver === known ? updated : change(receiver))), updated];
  }
  if (party === "registered" && live.length >= MAX_RECEIVERS) {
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
  const added = withWishes(blank, { [party]: wish }, now);
  return [[...withoutForgotten(all, now), added], added];
}

export async function registerReceiver(context: Context, { url, ...wish }: Wish & { url: string }): Promise<Receiver> {
  const problem = addressProblem(url, context.settings.allowLoopback);
  if (problem) throw new RefusedError("invalid", `url ${problem}`);
  let receiver: Receiver | undefined;
  await updateReceivers(context, (all) => {
    const [next, enrolled] = enrol(
      all,
      "registered",
      { ...wish, kind: "http", address: receiverUrl(url) },
      context.clock.now(),
    );
    receiver = enrolled;
    return next;
  });
  return receiver as Receiver;
}

function declarations({ catalogue, destinations }: Settings): Application[] {
  const from = catalogue.notices?.email?.from;
  return [
    ...catalogue.receivers.map(({ url, ...wish }): Application => ({ ...wish, kind: "http", address: url })),
    ...destinations,
    ...(from ? [{ key: "mail", kind: "mail", address: from, events: ["notice.created"] } as const] : []),
  ];
}

/** Enrols what the config and the construct declare, and withdraws older declarations that they have dropped. */
export function declareReceivers(
  context: Context,
  { withdrawBefore }: { withdrawBefore: number },
): Promise<Receiver[]> {
  const now = context.clock.now();
  return updateReceivers(context, (stored) => {
    let all = stored;
    const current = new Set<string>();
    for (const application of declarations(context.settings)) {
      const [next, { id }] = enrol(all, "declared", application, now);
      all = next;
      current.add(id);
    }
    const isDropped = ({ id, declared, createdAt }: Receiver): boolean =>
      declared !== null && !current.has(id) && createdAt <= withdrawBefore;
    return all.map((receiver) => (isDropped(receiver) ? withWishes(receiver, { declared: null }, now) : receiver));
  });
}
