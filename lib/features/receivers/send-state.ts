// Sends the present state to a receiver that is new or has lost its database: one customer's, or everyone's.

import { isoFromMs, isoOrNull, SECOND_MS } from "../../billing/common/time.ts";
import type { Commit } from "../../engine/commit.ts";
import type { TaskContext } from "../../engine/handlers.ts";
import { entryIdOf, newTaskId, putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { shardsOf } from "../../engine/store/keys.ts";
import { getOne, indexPage } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { directoryOf, readRecord, recordKey, type Table } from "../../engine/store/tables.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { anyTakes, type Receiver, receiverIn, receivers } from "../../pipeline/delivery/receivers.ts";
import { commitRequest } from "../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../pipeline/projector/features.ts";
import { customers } from "../../pipeline/records/records.ts";
import { liveReceivers } from "./receivers.ts";
import { hasState } from "./snapshots.ts";
import { SNAPSHOT_TYPES, type StateSending } from "./views.ts";

/** This pace leaves room for live events, in the projector and at the receiver. */
const CUSTOMERS_PER_STEP = 80;
const STEP_MS = 2 * SECOND_MS;

interface SendingRecord {
  /** Steps of an earlier sending find another id here, and stop. */
  sendingId: string | null;
  startedAt: number;
  customers: number;
  finishedAt: number | null;
}

/** By receiver: the latest sending of everyone's state. */
const sendings: Table<SendingRecord> = {
  kind: "state-sending",
  blank: { sendingId: null, startedAt: 0, customers: 0, finishedAt: null },
};

const viewOfSending = ({ startedAt, customers, finishedAt }: SendingRecord): StateSending => ({
  startedAt: isoFromMs(startedAt),
  customers,
  finishedAt: isoOrNull(finishedAt),
});

export async function readSending(store: ReadStore, receiverId: string): Promise<StateSending | null> {
  receiverIn(await readSingleton(store, receivers), receiverId);
  const record = await readRecord(store, sendings, receiverId);
  return record.sendingId === null ? null : viewOfSending(record);
}

const takesSnapshots = (receiver: Receiver): boolean => SNAPSHOT_TYPES.some((type) => anyTakes([receiver], type));

/** With no id, every receiver that takes snapshots. */
async function audienceOf(store: ReadStore, receiverId: string | undefined): Promise<Receiver[]> {
  const all = await readSingleton(store, receivers);
  const audience = (receiverId === undefined ? all : [receiverIn(all, receiverId)]).filter(takesSnapshots);
  if (audience.length) return audience;
  const who = receiverId === undefined ? "No receiver takes any" : "This receiver takes none";
  throw new RefusedError("conflict", `${who} of the events that carry state: ${SNAPSHOT_TYPES.join(", ")}`);
}

export async function startCustomerSending(
  { store, clock }: Context,
  customerId: string,
  receiverId: string | undefined,
): Promise<{ taskId: string; endpointIds: string[] }> {
  const isKnown = await getOne(store, recordKey(customers.kind, customerId));
  if (!isKnown) throw new RefusedError("not_found", "There is no such customer");
  const audience = await audienceOf(store, receiverId);
  const put = putTask({ kind: "sendCustomerState", customerId, ...(receiverId && { receiverId }) }, clock.now());
  await store.write([put]);
  return { taskId: entryIdOf(put.item), endpointIds: audience.map(({ id }) => id) };
}

/** Replaces a sending that is under way, since the receiver may have lost what that one sent. */
export async function startSending(context: PipelineContext, receiverId: string): Promise<StateSending> {
  await audienceOf(context.store, receiverId);
  const { result } = await commitRequest(context, (commit) => {
    const sendingId = newTaskId();
    commit.spawn({ kind: "sendState", receiverId, sendingId });
    return commit.update(sendings, receiverId, { ...sendings.blank, sendingId, startedAt: commit.now });
  });
  return viewOfSending(result);
}

export async function sendState(commit: Commit, task: TaskOf<"sendState">, { settings }: TaskContext): Promise<void> {
  const { receiverId, sendingId, after } = task;
  const sending = await commit.read(sendings, receiverId);
  if (sending.sendingId !== sendingId) return;
  const live = await liveReceivers(commit.store);
  if (!live.some(({ id }) => id === receiverId)) return;

  const directory = shardsOf(directoryOf(customers.kind));
  const { rows, next } = await indexPage(commit.store, { pks: directory, after, limit: CUSTOMERS_PER_STEP });
  const ids = rows.map(({ index }) => index.sk);
  const haveState = await Promise.all(ids.map((id) => hasState(commit.store, id)));
  const present = ids.filter((_, n) => haveState[n]);
  for (const customerId of present) commit.spawn({ kind: "sendCustomerState", customerId, receiverId });
  if (next) commit.spawn({ ...task, after: next }, commit.now + Math.ceil(STEP_MS / settings.timeScale));
  const progress = { customers: sending.customers + present.length, finishedAt: next ? null : commit.now };
  await commit.update(sendings, receiverId, progress);
}
