// A Stripe event, its domain events, and each attempt at delivering them.
import type { DomainEventView, EventTrail } from "../../features/operations/views.ts";
import { resultText } from "../../features/operations/wording.ts";
import type { DeliveryView } from "../../features/receivers/views.ts";
import { replayDeliveries } from "./actions.ts";
import { type Child, h } from "./dom.ts";
import { badge, clockTime, code, disclosure, eventLink, muted, relativeTime, table } from "./parts.ts";

export const attemptTable = ({ attempts }: DeliveryView): HTMLElement =>
  table(
    attempts,
    {
      Attempt: ({ at, round }) => [clockTime(at), round > 0 && muted(` replay ${round}`)],
      Result: (attempt) => h(attempt.error ? "span.bad-text" : "span", resultText(attempt)),
      Took: ({ durationMs }) => `${durationMs} ms`,
      Answer: ({ response }) => response && h("pre", response),
    },
    "No attempt yet.",
  );

export const replayButton = ({ status, id }: DeliveryView): Child =>
  status === "failed" && replayDeliveries("Replay", { deliveryId: id });

export const nextAttempt = ({ status, paused, nextAttemptAt }: DeliveryView): Child =>
  paused
    ? ", the receiver is paused"
    : status === "retrying" && nextAttemptAt && [", next ", relativeTime(nextAttemptAt)];

function deliveryLine(delivery: DeliveryView): HTMLElement {
  const { id, status, url, endpointId, attempts } = delivery;
  const tries = `${attempts.length} ${attempts.length === 1 ? "attempt" : "attempts"}`;
  const summary = [
    badge(status),
    h("span", url ?? endpointId),
    muted(tries, nextAttempt(delivery)),
    replayButton(delivery),
  ];
  return disclosure(id, summary, attemptTable(delivery));
}

const domainEvent = ({ id, type, summary, data, deliveries }: DomainEventView): HTMLElement =>
  h(
    "div.domain-event",
    disclosure(id, [h("b", type), muted(summary)], h("pre", JSON.stringify({ id, data }, null, 2))),
    h("div.deliveries", deliveries.length ? deliveries.map(deliveryLine) : muted("No receiver takes it")),
  );

function title({ id, type, domainEvents }: EventTrail): Child {
  if (!type.startsWith("task.")) return [h("strong", type), eventLink(id)];
  const cause = domainEvents[0]?.stripeEventId;
  if (cause) return [h("strong", "Follow-up of"), eventLink(cause)];
  return [h("strong", type === "task.request" ? "API request" : "billhook's own task"), code(type)];
}

export const trail = (entry: EventTrail): HTMLElement =>
  h(
    "li.trail",
    h(
      "div.line",
      title(entry),
      entry.status !== "completed" && badge(entry.status),
      muted(clockTime(entry.receivedAt)),
    ),
    entry.error && h("pre", entry.error),
    entry.domainEvents.map(domainEvent),
  );
