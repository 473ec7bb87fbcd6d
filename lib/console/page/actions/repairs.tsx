// The buttons that repair events, deliveries and receivers. They need a server key.
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { EventView } from "../../../features/operations/views.ts";
import { deliveriesText } from "../../../features/operations/wording.ts";
import { takesTestEvent } from "../../../features/receivers/test-event.ts";
import type { DeliveryView, ReceiverView } from "../../../features/receivers/views.ts";
import { stateText } from "../../../features/receivers/wording.ts";
import { ActionButton } from "../parts/buttons.tsx";
import { call } from "../state/api.ts";
import { useMay } from "../state/caller.ts";
import type { Outcome } from "../state/outcomes.ts";
import { replayDelivery, replayEvent, replayReceiver, sendTest } from "./follow.ts";

/** A button that has been offered stays, switched off, so that the focus on it does too. */
function useOffered(isUseful: boolean): boolean {
  const wasUseful = useRef(false);
  wasUseful.current ||= isUseful;
  return useMay("server") && wasUseful.current;
}

export function ReplayEvent(props: { event: Pick<EventView, "id" | "status">; isAlways?: boolean }): VNode | null {
  const { id, status } = props.event;
  const isUseful = status === "failed" || !!props.isAlways;
  if (!useOffered(isUseful)) return null;
  return (
    <ActionButton
      label="Replay"
      title={`Replay ${id}`}
      act={replayEvent(id)}
      isPrimary={status === "failed"}
      isOff={!isUseful}
    />
  );
}

export function ReplayDelivery(props: { delivery: DeliveryView; evenDelivered?: boolean }): VNode | null {
  const { id, type, status, recipient } = props.delivery;
  const isResend = status === "delivered" && !recipient && !!props.evenDelivered;
  const isUseful = status === "failed" || isResend;
  if (!useOffered(isUseful)) return null;
  const label = isResend ? "Send again" : "Replay";
  return (
    <ActionButton
      label={label}
      title={`${label}: ${type}`}
      act={replayDelivery(id)}
      isPrimary={!isResend}
      isOff={!isUseful}
    />
  );
}

export function ReplayReceiver({ receiver: { id, url, failed } }: { receiver: ReceiverView }): VNode | null {
  if (!useOffered(failed.count > 0)) return null;
  const label = failed.count ? `Replay ${deliveriesText(failed)}` : "Replay";
  return (
    <ActionButton label={label} title={`Replay to ${url}`} act={replayReceiver(id)} isPrimary isOff={!failed.count} />
  );
}

export function TestReceiver({ receiver }: { receiver: ReceiverView }): VNode | null {
  const { id, url, kind, events, status } = receiver;
  if (!useOffered(takesTestEvent(kind, events))) return null;
  return <ActionButton label="Send test" title={`Test ${url}`} act={sendTest(id)} isOff={status !== "active"} />;
}

export function PauseOrResume({ receiver: { id, url, status } }: { receiver: ReceiverView }): VNode | null {
  if (!useOffered(true)) return null;
  async function pause(): Promise<Outcome> {
    await call("POST /v1/webhook-endpoints/:id/pause", { id });
    return { tone: "warn", text: "Paused. Its deliveries wait until it is resumed." };
  }
  async function resume(): Promise<Outcome> {
    const { endpoint } = await call("POST /v1/webhook-endpoints/:id/resume", { id });
    if (endpoint.state === "healthy") return { tone: "good", text: "Resumed." };
    return { tone: "warn", text: `Resumed. As last seen: ${stateText(endpoint)}.` };
  }
  const [label, act] = status === "active" ? ["Pause", pause] : ["Resume", resume];
  return <ActionButton label={label} title={`${label} ${url}`} act={act} />;
}
