import { countText } from "../../../features/operations/wording.ts";
import type { ReceiverView } from "../../../features/receivers/views.ts";
import { receiverAction, replayDeliveries, testButton } from "../actions.ts";
import { type Child, h } from "../dom.ts";
import { badge, card, code, link, muted, relativeTime, table } from "../parts.ts";
import { get } from "../session.ts";

export const getReceivers = async (): Promise<ReceiverView[]> =>
  (await get<{ endpoints: ReceiverView[] }>("/v1/webhook-endpoints")).endpoints;

const health = ({ status, failingSince, lastError, rotating }: ReceiverView): Child => [
  h(
    "div.line",
    badge(status === "paused" ? status : failingSince ? "failing" : "healthy"),
    rotating && badge("rotating"),
  ),
  failingSince && muted(`${lastError}, began `, relativeTime(failingSince)),
];

const buttons = (receiver: ReceiverView): Child => [
  receiver.failed.count > 0 && replayDeliveries("Replay failed", { endpointId: receiver.id }),
  receiver.status === "active" && testButton(receiver),
  receiverAction(receiver, receiver.status === "active" ? "pause" : "resume"),
];

export const receiversView = async (): Promise<Child> =>
  card(
    "Receivers",
    null,
    table(
      await getReceivers(),
      {
        Receiver: ({ id, url }) => [h("div", link("deliveries", { endpointId: id }, url)), code(id)],
        Takes: ({ events }) => (events === "*" ? "all events" : events.join(", ")),
        Health: health,
        Open: ({ open }) => countText(open),
        Failed: ({ id, failed }) => link("deliveries", { endpointId: id, status: "failed" }, countText(failed)),
        "": (receiver) => h("div.buttons", buttons(receiver)),
      },
      'No receivers yet. Declare one under webhooks.forwarding, or run "billhook receivers add URL".',
    ),
  );
