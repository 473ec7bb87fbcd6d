import { type Command, Option } from "commander";
import { EVENT_STATUSES, type EventDetail, type EventTrail, type EventView } from "../../features/operations/views.ts";
import { indented, section, show, table } from "../common/output.ts";
import { followPages, type ListOptions, moreLine, remote, when, withListOptions } from "./common.ts";
import { deliveryLines } from "./deliveries.ts";

/** An entry, under it each domain event, and under that each delivery and its attempts. */
export function trailLines({ receivedAt, type, id, status, error, domainEvents }: EventTrail): string[] {
  const caused = domainEvents.flatMap(({ type, summary, deliveries }) => [
    `→ ${type}: ${summary}`,
    ...indented(deliveries.length ? deliveries.flatMap(deliveryLines) : ["No receiver takes it."]),
  ]);
  return [`${when(receivedAt)}  ${type}  ${id}  ${status}`, ...indented([...(error ? [error] : []), ...caused])];
}

const eventLines = (event: EventDetail, { payload }: { payload?: boolean }): string[] => [
  ...trailLines(event),
  ...section("Customer", event.customerIds),
  ...section("Follow-ups", event.followUps.flatMap(trailLines)),
  ...section("What Stripe sent", payload && event.payload ? JSON.stringify(event.payload, null, 2).split("\n") : []),
];

const eventTable = (events: EventView[]): string[] =>
  table(
    events,
    {
      received: ({ receivedAt }) => when(receivedAt),
      id: ({ id }) => id,
      type: ({ type }) => type,
      status: ({ status }) => status,
      customer: ({ customerIds }) => customerIds.join(", ") || null,
      result: ({ error, emitted, status }) =>
        error ?? (emitted.join(", ") || (status === "received" ? null : "no change")),
    },
    "No events.",
  );

export function addEventCommands(program: Command): void {
  remote<ListOptions & { status?: EventView["status"]; payload?: boolean }, [string | undefined]>(
    withListOptions(program.command("events [id]"))
      .description("list Stripe's events, or follow one to its deliveries")
      .option("--payload", "with an id: also print what Stripe sent")
      .addOption(new Option("--status <status>", "only these").choices(EVENT_STATUSES)),
    async (api, options, id) => {
      if (id !== undefined) {
        const found = await api("GET /v1/events/:id", { id });
        return show(options, found, ({ event }) => eventLines(event, options));
      }
      const page = await followPages(
        "events",
        (paging) => api("GET /v1/events", { status: options.status, ...paging }),
        options,
      );
      show(options, page, ({ events }) => [...eventTable(events), ...moreLine(page)]);
    },
  );
}
