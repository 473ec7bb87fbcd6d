// A receiver that records what it is sent.
import type { ApiRequest } from "../api/http/route.ts";
import type { DomainEvent, EventFilter } from "../billing/wire/wire.ts";

export interface ReceivedDelivery {
  event: DomainEvent;
  body: string;
  headers: Record<string, string>;
  /** By the virtual clock. */
  at: number;
}

export interface TestReceiver {
  id: string;
  url: string;
  signingSecret: string;
  /** Every attempt, in order. */
  deliveries: ReceivedDelivery[];
  /** Distinct events, oldest first. */
  events(): DomainEvent[];
}

export interface ReceiverOptions {
  events?: EventFilter;
  /** Gives the status to answer with. The default is 200. */
  answer?: (delivery: ReceivedDelivery) => number | Promise<number>;
}

export function receivedDelivery(request: ApiRequest, at: number): ReceivedDelivery {
  const body = new TextDecoder().decode(request.body);
  return { event: JSON.parse(body), body, headers: request.headers as Record<string, string>, at };
}

export function distinctEvents(deliveries: readonly ReceivedDelivery[]): DomainEvent[] {
  const byId = new Map(deliveries.map(({ event }) => [event.id, event]));
  return [...byId.values()].sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
}
