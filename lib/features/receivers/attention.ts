// The receivers that need a person.

import { isLongPause } from "../../billing/delivery/health.ts";
import type { Context } from "../../engine/ports.ts";
import { indexedItemPage } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { type Delivery, failedList } from "../../pipeline/delivery/deliveries.ts";
import { pausedAt, type Receiver } from "../../pipeline/delivery/receivers.ts";
import { lackedAddress } from "../../pipeline/delivery/unaddressed.ts";
import { liveReceivers, viewOfReceiver } from "./receivers.ts";
import { takesTestEvent } from "./test-event.ts";
import type { ReceiverView } from "./views.ts";
import { stateText } from "./wording.ts";

export const RECEIVER_ATTENTION_KINDS = ["failing_receiver", "paused_receiver"] as const;

export interface ReceiverAttention {
  kind: (typeof RECEIVER_ATTENTION_KINDS)[number];
  subjectId: string;
  customerId: null;
  detail: string;
  since: number;
  remedy: string;
}

/** Mail that lacked an address is listed as that. Past this many, the receiver is listed too, in case one is not. */
const UNADDRESSED_PASSED_OVER = 20;

async function oldestFailure(store: ReadStore, { id, kind, failed }: ReceiverView): Promise<Delivery | undefined> {
  if (!failed.count) return undefined;
  const limit = kind === "mail" ? UNADDRESSED_PASSED_OVER : 1;
  const { rows, next } = await indexedItemPage<Delivery>(store, { pks: [failedList(id)], limit });
  const addressed = rows.find(({ data }) => !lackedAddress(data.attempts.at(-1)));
  return (addressed ?? (next === undefined ? undefined : rows[0]))?.data;
}

function remedyOf({ id, state, kind, events }: ReceiverView, failure: Delivery | undefined, heals: boolean): string {
  const resume = `run "billhook receivers resume ${id}"`;
  const replay = `run "billhook replay ${id}"`;
  if (state === "given_up")
    return `Its events now wait. Once it works again, ${resume} to send all that it missed. Or remove it.`;
  if (state === "paused" && heals) return `To send all that it has missed, ${resume}.`;
  if (state === "paused") return `To send what waits, ${resume}.${failure ? ` To send what failed, ${replay}.` : ""}`;
  const healing = heals ? " Failures of the last six days are also tried again by themselves." : "";
  if (failure && state === "recovered") {
    return `To send what failed, ${replay}. The oldest last ended with: ${failure.attempts.at(-1)?.error}.${healing}`;
  }
  if (failure) return `Once the receiver works again, ${replay}.${healing}`;
  const check = takesTestEvent(kind, events) ? `, and check it with "billhook receivers test ${id}"` : "";
  return `Its deliveries are still being retried. Fix the receiver${check}.`;
}

/** Undefined when it is not in trouble. */
function troubleSince(view: ReceiverView, failure: Delivery | undefined): number | undefined {
  const { failingSince, kind, events, open } = view;
  if (failingSince === null) return failure?.attempts[0]?.at;
  // If no test can show that it is well again, it is listed only while it has deliveries.
  return failure || open.count || takesTestEvent(kind, events) ? Date.parse(failingSince) : undefined;
}

async function attentionOf(context: Context, receiver: Receiver): Promise<ReceiverAttention[]> {
  const view = await viewOfReceiver(context, receiver);
  const failure = await oldestFailure(context.store, view);
  const remedy = remedyOf(view, failure, context.settings.catalogue.autoReplay);
  const item = { subjectId: view.id, customerId: null, detail: stateText(view), remedy };
  const since = troubleSince(view, failure) ?? (view.state === "given_up" ? pausedAt(receiver) : undefined);
  if (since !== undefined) return [{ kind: "failing_receiver", ...item, since }];
  const isForgotten =
    view.state === "paused" && view.open.count && isLongPause(pausedAt(receiver), context.clock.now());
  return isForgotten ? [{ kind: "paused_receiver", ...item, since: pausedAt(receiver) }] : [];
}

/** At most one item for each receiver. */
export async function receiverAttention(context: Context): Promise<ReceiverAttention[]> {
  const live = await liveReceivers(context.store);
  const items = await Promise.all(live.map((receiver) => attentionOf(context, receiver)));
  return items.flat();
}
