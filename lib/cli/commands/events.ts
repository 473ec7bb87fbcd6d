import { type Command, Option } from "commander";
import { EVENT_STATUSES, type EventTrail, type EventView } from "../../features/operations/views.ts";
import { show, table } from "../common/output.ts";
import { indented, type ListOptions, list, moreLine, path, remote, when, withListOptions } from "./common.ts";
import { deliveryLines } from "./deliveries.ts";

/** An entry, under it each domain event, and under that each delivery and its attempts. */
export function trailLines({ receivedAt, type, id, status, error, domainEvents }: EventTrail): string[] {
  const caused = domainEvents.flatMap(({ type, summary, deliveries }) => [
    `→ ${type}: ${summary}`,
    ...indented(deliveries.length ? deliveries.flatMap(deliveryLines) : ["No receiver takes it."]),
  ]);
  return [`${when(receivedAt)}  ${type}  ${id}  ${status}`, ...indented([...(error ? [error] : []), ...caused])];
}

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
  remote<ListOptions & { status?: string }, [string | undefined]>(
    withListOptions(program.command("events [id]"))
      .description("list Stripe's events, or follow one to its deliveries")
      .addOption(new Option("--status <status>", "only these").choices(EVENT_STATUSES)),
    async (api, options, id) => {
      if (id !== undefined) {
        const found = await api<{ event: EventTrail }>("GET", path`/v1/events/${id}`);
        return show(options, found, ({ event }) => trailLines(event));
      }
      const page = await list<"events", EventView>(api, ["/v1/events", "events"], { status: options.status }, options);
      show(options, page, ({ events }) => [...eventTable(events), ...moreLine(page)]);
    },
  );
}
