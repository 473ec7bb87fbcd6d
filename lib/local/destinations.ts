// Destinations and mail without AWS: handlers run in this process, and the rest is only shown.
import { inspect } from "node:util";
import type { Catalogue } from "../billing/catalogue/catalogue.ts";
import {
  type Destination,
  type DestinationKind,
  destination,
  type EventHandler,
} from "../billing/catalogue/destinations.ts";
import { own } from "../billing/common/collections.ts";
import type { Mail } from "../billing/mail/compose.ts";
import type { DomainEvent } from "../billing/wire/wire.ts";
import type { AttemptResult, Transport } from "../engine/ports.ts";
import { ACCEPTED, handlerFailure, unanswered, withinDeadline } from "../pipeline/delivery/results.ts";

/** By the key of their destination. Each may be typed for only the events that it takes. */
export type Handlers = Readonly<Record<string, (event: never) => ReturnType<EventHandler>>>;

export interface LocalDestinations {
  handlers: Handlers;
  /** Takes the events of a bus, and of a function that has no handler here. */
  onUnhandled(key: string, event: DomainEvent): void;
  onThrown(key: string, error: unknown): void;
  onMail(mail: Mail): void;
}

export const destinationsOf = ({ destinations }: Catalogue): Destination[] =>
  Object.entries(destinations).map(([key, { kind, events }]) => destination(key, kind, events));

export function localTransports(
  catalogue: Catalogue,
  { handlers, onUnhandled, onThrown, onMail }: LocalDestinations,
): Record<DestinationKind | "mail", Transport> {
  const keys = new Map(destinationsOf(catalogue).map(({ address, key }) => [address, key]));
  const stray = Object.keys(handlers).find((key) => own(catalogue.destinations, key)?.kind !== "function");
  if (stray) throw new Error(`There is a handler for "${stray}", but the config has no such function destination`);

  async function run(key: string, event: DomainEvent): Promise<AttemptResult> {
    const handler = own(handlers, key) as EventHandler | undefined;
    try {
      await (handler ? handler(event) : onUnhandled(key, event));
      return ACCEPTED;
    } catch (error) {
      onThrown(key, error);
      return handlerFailure(error instanceof Error ? String(error) : inspect(error));
    }
  }

  const send: Transport = async ({ receiver, body }) => {
    const key = keys.get(receiver.address);
    // As on Lambda, a handler gets a copy of its own.
    return key ? withinDeadline(() => run(key, JSON.parse(body))) : unanswered("The config has no such destination");
  };
  return {
    function: send,
    bus: send,
    async mail({ mail }): Promise<AttemptResult> {
      onMail(mail as Mail);
      return ACCEPTED;
    },
  };
}
