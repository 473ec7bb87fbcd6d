// The event that tests a receiver. A browser can load it.
import { filterTakes } from "../../billing/wire/event-filter.ts";
import type { EventFilter } from "../../billing/wire/wire.ts";
import type { ReceiverKind } from "../../engine/ports.ts";

export const TEST_CUSTOMER_ID = "billhook_test";

/** The code behind a destination is typed for the events of its filter, and may get no other. */
export const takesTestEvent = (kind: ReceiverKind, events: EventFilter): boolean =>
  kind === "http" || filterTakes(events, "entitlements.updated");
