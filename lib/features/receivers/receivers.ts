// Looking after receivers. Each change is idempotent, so a caller that is unsure can repeat it.

import { isoFromMs, isoOrNull } from "../../billing/common/time.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { type Count, countIndexed } from "../../engine/store/bounded.ts";
import { sortable } from "../../engine/store/keys.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { failedList, openList } from "../../pipeline/delivery/deliveries.ts";
import { healthOf } from "../../pipeline/delivery/health.ts";
import {
  filterOf,
  newSigningSecret,
  type Receiver,
  receiverIn,
  receivers,
  updateReceivers,
} from "../../pipeline/delivery/receivers.ts";
import type { ReceiverView } from "./views.ts";

export async function liveReceivers(store: ReadStore): Promise<Receiver[]> {
  const all = await readSingleton(store, receivers);
  return all.filter(({ status }) => status !== "removed");
}

function stateOf({ status, isGivenUp }: Receiver, isFailing: boolean, failed: Count): ReceiverView["state"] {
  if (status === "paused") return isGivenUp ? "given_up" : "paused";
  if (isFailing) return "failing";
  return failed.count ? "recovered" : "healthy";
}

export async function viewOfReceiver({ store, clock }: Context, receiver: Receiver): Promise<ReceiverView> {
  const { id, kind, address, status, registered, declared, signingSecrets, createdAt } = receiver;
  const [{ failingSince, lastError }, open, due, failed] = await Promise.all([
    readSingleton(store, healthOf(id)),
    countIndexed(store, { pk: openList(id) }),
    countIndexed(store, { pk: openList(id), to: sortable(clock.now() + 1) }),
    countIndexed(store, { pk: failedList(id) }),
  ]);
  return {
    id,
    kind,
    url: address,
    status: status === "paused" ? status : "active",
    state: stateOf(receiver, failingSince !== null, failed),
    events: filterOf(receiver),
    description: declared?.description ?? registered?.description ?? null,
    declared: declared !== null,
    rotating: signingSecrets.length > 1,
    createdAt: isoFromMs(createdAt),
    failingSince: isoOrNull(failingSince),
    lastError,
    open,
    due,
    failed,
  };
}

async function change(
  context: Context,
  id: string,
  edit: (receiver: Receiver) => Partial<Receiver>,
  { evenRemoved = false } = {},
): Promise<Receiver> {
  const updated = await updateReceivers(context, (all) => {
    const receiver = receiverIn(all, id, { evenRemoved });
    return all.map((each) => (each === receiver ? { ...each, ...edit(each), updatedAt: context.clock.now() } : each));
  });
  return receiverIn(updated, id, { evenRemoved });
}

export const setReceiverStatus = (context: Context, id: string, status: "active" | "paused"): Promise<Receiver> =>
  change(context, id, (receiver) =>
    receiver.status === status
      ? {}
      : { status, statusChangedAt: context.clock.now(), isGivenUp: false, isRevived: false },
  );

export function removeReceiver(context: Context, id: string): Promise<Receiver> {
  const remove = ({ declared }: Receiver): Partial<Receiver> => {
    if (!declared) return { status: "removed", registered: null };
    throw new RefusedError(
      "conflict",
      "The config or the stack declares this receiver, so it would come back. Take it out there and deploy, or pause it",
    );
  };
  return change(context, id, remove, { evenRemoved: true });
}

export function secretsOf({ kind, signingSecrets }: Receiver): string[] {
  if (kind === "http") return signingSecrets;
  throw new RefusedError("invalid", "Only an HTTP receiver has a signing secret");
}

/** While a rotation is under way this adds no third secret, since the app may hold either of the two. */
export const startRotation = (context: Context, id: string): Promise<Receiver> =>
  change(context, id, (receiver) => {
    const secrets = secretsOf(receiver);
    return { signingSecrets: secrets.length > 1 ? secrets : [newSigningSecret(), ...secrets] };
  });

export const finishRotation = (context: Context, id: string): Promise<Receiver> =>
  change(context, id, (receiver) => ({ signingSecrets: secretsOf(receiver).slice(0, 1) }));
