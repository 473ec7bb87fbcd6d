// Receivers inside the account.
import type { DomainEvent, EventFilter, EventType } from "../wire/wire.ts";

export const DESTINATION_KINDS = ["function", "bus"] as const;

export type DestinationKind = (typeof DESTINATION_KINDS)[number];

/** A function destination's code. A throw means a retry, and so does taking longer than 10 s. */
export type EventHandler<Type extends EventType = EventType> = (event: DomainEvent<Type>) => void | Promise<void>;

export interface Destination {
  key: string;
  kind: DestinationKind;
  /** Made of its kind and key, so that it stays the same receiver when a deploy replaces the resource. */
  address: string;
  events: EventFilter;
}

/** Their ARNs have to fit in the 4 KB of a function's variables. */
export const MAX_DESTINATIONS = 10;
export const DESTINATION_KEY = /^[A-Za-z][\w-]{0,31}$/;
export const DESTINATION_KEY_RULE = "a key is a letter and up to 31 more letters, digits, - or _";

export const destination = (key: string, kind: DestinationKind, events: EventFilter = "*"): Destination => ({
  key,
  kind,
  address: `${kind}:${key}`,
  events,
});
