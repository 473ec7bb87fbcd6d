// The buttons that change something.

import type { CustomerAttentionItem } from "../../features/operations/views.ts";
import { deliveriesText } from "../../features/operations/wording.ts";
import { takesTestEvent } from "../../features/receivers/test-event.ts";
import type { ReceiverView, Selection } from "../../features/receivers/views.ts";
import { button } from "./parts.ts";
import { post } from "./session.ts";

export const replayEvent = (id: string, isPrimary = true): HTMLElement =>
  button("Replay", () => post(`/v1/events/${encodeURIComponent(id)}/replay`).then(() => `Replaying ${id}`), isPrimary);

export const replayDeliveries = (label: string, choice: { deliveryId: string } | { endpointId: string }): HTMLElement =>
  button(
    label,
    async () => {
      const selection = await post<Selection>("/v1/deliveries/replay", choice);
      return selection.count ? `Replaying ${deliveriesText(selection)}` : "Nothing has failed there";
    },
    true,
  );

const DISMISSALS: Partial<Record<CustomerAttentionItem["kind"], string>> = {
  failed_event: "It will stand as ignored",
  notice_without_address: "Once its attempts are used up, this gives the mail up",
};

export const dismiss = ({ kind, subjectId }: CustomerAttentionItem): HTMLElement =>
  button("Dismiss", async () => {
    const effect = DISMISSALS[kind] ?? "It stays away until it changes";
    if (!confirm(`Dismiss ${subjectId}? ${effect}.`)) return undefined;
    await post("/v1/attention/dismiss", { kind, subjectId });
    return "Dismissed";
  });

const RECEIVER_ACTIONS = {
  test: ["Send test", "A test event is on its way"],
  pause: ["Pause", "Paused. Its deliveries wait"],
  resume: ["Resume", "Resumed"],
} as const;

export function receiverAction({ id }: ReceiverView, action: keyof typeof RECEIVER_ACTIONS): HTMLElement {
  const [label, said] = RECEIVER_ACTIONS[action];
  return button(label, () => post(`/v1/webhook-endpoints/${id}/${action}`).then(() => said));
}

export const testButton = (receiver: ReceiverView): HTMLElement | false =>
  takesTestEvent(receiver.kind, receiver.events) && receiverAction(receiver, "test");
