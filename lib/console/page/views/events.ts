import { EVENT_STATUSES, type EventTrail, type EventView } from "../../../features/operations/views.ts";
import { replayEvent } from "../actions.ts";
import { type Child, h } from "../dom.ts";
import {
  badge,
  card,
  clockTime,
  customerLink,
  empty,
  eventLink,
  muted,
  older,
  statusChoices,
  table,
} from "../parts.ts";
import { get, type Query } from "../session.ts";
import { trail } from "../trail.ts";

export async function eventsView(query: Query): Promise<Child> {
  const { events, nextCursor } = await get<{ events: EventView[]; nextCursor: string | null }>("/v1/events", query);
  const columns: Record<string, (event: EventView) => Child> = {
    Received: ({ receivedAt }) => clockTime(receivedAt),
    Event: ({ id, type }) => [h("div", type), eventLink(id)],
    Status: ({ status }) => badge(status),
    Customer: ({ customerIds }) => h("div.line", customerIds.map(customerLink)),
    Result: ({ error, emitted, status }) =>
      error ?? muted(emitted.join(", ") || (status === "completed" && "no change")),
    "": ({ id, status }) => status === "failed" && h("div.buttons", replayEvent(id)),
  };
  return card(
    "Stripe events",
    statusChoices("events", query, EVENT_STATUSES),
    table(events, columns, nextCursor ? "None among the latest few hundred." : "No events."),
    older("events", query, nextCursor),
  );
}

export async function eventView({ id = "" }: Query): Promise<Child> {
  const { event } = await get<{ event: EventTrail }>(`/v1/events/${encodeURIComponent(id)}`);
  return card(
    h("span.line", "Event", event.customerIds.map(customerLink)),
    replayEvent(id, event.status === "failed"),
    h("ol.timeline", trail(event)),
    event.status === "completed" && !event.domainEvents.length && empty("It caused no domain event of its own."),
  );
}
