import { resultText } from "../../../features/operations/wording.ts";
import { DELIVERY_STATUSES, type DeliveryView } from "../../../features/receivers/views.ts";
import { replayDeliveries } from "../actions.ts";
import { type Child, h } from "../dom.ts";
import { badge, card, clockTime, code, customerLink, link, muted, older, statusChoices, table } from "../parts.ts";
import { get, type Query } from "../session.ts";
import { attemptTable, nextAttempt, replayButton } from "../trail.ts";

const COLUMNS: Record<string, (delivery: DeliveryView) => Child> = {
  Created: ({ createdAt }) => clockTime(createdAt),
  Event: ({ id, type }) => link("delivery", { id }, type),
  Customer: ({ customerId }) => customerLink(customerId),
  Receiver: ({ url, endpointId }) => url ?? endpointId,
  Status: ({ status }) => badge(status),
  "Last attempt": (delivery) => {
    const last = delivery.attempts.at(-1);
    return last && [resultText(last), muted(` (attempt ${delivery.attempts.length}`, nextAttempt(delivery), ")")];
  },
  "": (delivery) => h("div.buttons", replayButton(delivery)),
};

export async function deliveriesView(query: Query): Promise<Child> {
  const { endpointId, status } = query;
  const { deliveries, nextCursor } = await get<{ deliveries: DeliveryView[]; nextCursor: string | null }>(
    "/v1/deliveries",
    query,
  );
  const replayAll = endpointId && status === "failed" && replayDeliveries("Replay all", { endpointId });
  return card(
    h("span.line", "Deliveries", endpointId && code(endpointId)),
    h("div.buttons", deliveries.length > 0 && replayAll, statusChoices("deliveries", query, DELIVERY_STATUSES)),
    table(deliveries, COLUMNS, nextCursor ? "None among the latest few hundred." : "No deliveries."),
    older("deliveries", query, nextCursor),
  );
}

export async function deliveryView({ id = "" }: Query): Promise<Child> {
  const { delivery } = await get<{ delivery: DeliveryView }>(`/v1/deliveries/${encodeURIComponent(id)}`);
  return [
    card(h("span.line", "Delivery", code(id)), null, table([delivery], COLUMNS, "")),
    card("Attempts", null, attemptTable(delivery)),
  ];
}
