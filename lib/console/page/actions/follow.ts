// Starts what goes on after the API has answered, and follows it to its end.

import type { EventDetail } from "../../../features/operations/views.ts";
import { deliveriesText, numberText, replayText, resultText } from "../../../features/operations/wording.ts";
import type { DeliveryView } from "../../../features/receivers/views.ts";
import { stateText } from "../../../features/receivers/wording.ts";
import { call } from "../state/api.ts";
import { type Act, type Outcome, waitFor } from "../state/outcomes.ts";
import { addressOf } from "../state/route.ts";

const WAITING = "Waiting for the receiver's answer…";

const hasResult = ({ status, paused, attempts }: DeliveryView, round: number): boolean =>
  paused || status === "skipped" || attempts.some((attempt) => attempt.round >= round);

/** The delivery once it has had an attempt in `round` or later, or will have none. */
const attempted = (id: string, round: number): Promise<DeliveryView> =>
  waitFor(async () => {
    const { delivery } = await call("GET /v1/deliveries/:id", { id });
    return hasResult(delivery, round) ? delivery : undefined;
  });

function outcomeOf({ id, status, paused, attempts }: DeliveryView): Outcome {
  const more = addressOf("delivery", { id });
  const last = attempts.at(-1);
  if (paused) return { tone: "warn", text: "It waits, because the receiver is paused.", more };
  if (!last || status === "skipped") return { tone: "warn", text: "It was skipped, as outdated or unwanted.", more };
  const result = `${resultText(last)} after ${numberText(last.durationMs)} ms`;
  if (!last.error) return { tone: "good", text: `Delivered: ${result}.`, more };
  const next = status === "retrying" ? " It will be tried again." : "";
  return { tone: "bad", text: `Failed: ${result}.${next}`, answer: last.response, more };
}

const projected = (id: string): Promise<EventDetail> =>
  waitFor(async () => {
    const { event } = await call("GET /v1/events/:id", { id });
    return event.status === "received" ? undefined : event;
  });

export const sendTest =
  (id: string): Act =>
  async (say) => {
    const { delivery } = await call("POST /v1/webhook-endpoints/:id/test", { id });
    say(WAITING);
    return outcomeOf(await attempted(delivery.id, 0));
  };

export const replayDelivery =
  (deliveryId: string): Act =>
  async (say) => {
    const { last } = await call("POST /v1/deliveries/replay", { deliveryId });
    if (!last) return { tone: "warn", text: "Nothing was replayed. It is already on its way, or was given up." };
    say(WAITING);
    return outcomeOf(await attempted(last.id, last.round + 1));
  };

export const replayReceiver =
  (endpointId: string): Act =>
  async (say) => {
    const { last, ...chosen } = await call("POST /v1/deliveries/replay", { endpointId });
    if (!last) return { tone: "plain", text: "Nothing has failed there." };
    say(`Replaying ${deliveriesText(chosen)}…`);
    const ofLast = outcomeOf(await attempted(last.id, last.round + 1));
    if (ofLast.tone === "bad") return ofLast;
    const receiver = await waitFor(async () => {
      const { endpoint } = await call("GET /v1/webhook-endpoints/:id", { id: endpointId });
      return endpoint.due.count && endpoint.status === "active" ? undefined : endpoint;
    });
    const { deliveries } = await call("GET /v1/deliveries", { endpointId, status: "retrying", limit: 100 });
    const refused = deliveries.find(({ round }) => round > 0);
    if (refused) return { ...outcomeOf(refused), text: `Not all were taken. ${outcomeOf(refused).text}` };
    const more = addressOf("deliveries", { endpointId });
    if (receiver.state !== "healthy") return { tone: "warn", text: `${stateText(receiver)}.`, more };
    return { tone: "good", text: `Replayed ${deliveriesText(chosen)}, and none failed.`, more };
  };

export const replayEvent =
  (id: string): Act =>
  async (say) => {
    const { taskId } = await call("POST /v1/events/:id/replay", { id });
    say("Waiting for the projector…");
    const task = await projected(taskId);
    const { event } = await call("GET /v1/events/:id", { id });
    const more = addressOf("event", { id });
    if (task.error || event.status === "failed") {
      return { tone: "bad", text: "It failed again.", answer: task.error ?? event.error, more };
    }
    return { tone: "good", text: `It is ${event.status}. ${replayText(event, task)}.`, more };
  };

export const sendState =
  (customerId: string): Act =>
  async (say) => {
    const { taskId } = await call("POST /v1/customers/send-state", { customerId });
    const task = await projected(taskId);
    const more = addressOf("event", { id: taskId });
    if (task.error) return { tone: "bad", text: "It could not be sent.", answer: task.error, more };
    say(WAITING);
    const deliveries = await waitFor(async () => {
      const { event } = await call("GET /v1/events/:id", { id: taskId });
      const steps = [event, ...event.followUps];
      const all = steps.flatMap(({ domainEvents }) => domainEvents).flatMap((each) => each.deliveries);
      const isSent = steps.every(({ status }) => status !== "received");
      return isSent && all.every((each) => hasResult(each, 0)) ? all : undefined;
    });
    const untaken = deliveries.find(({ status }) => status !== "delivered");
    if (untaken) return { ...outcomeOf(untaken), text: `Not taken by ${untaken.url}. ${outcomeOf(untaken).text}` };
    if (!deliveries.length) return { tone: "warn", text: "No receiver takes these events.", more };
    const count = deliveriesText({ count: deliveries.length, capped: false });
    return { tone: "good", text: `Taken: ${count}.`, more };
  };
