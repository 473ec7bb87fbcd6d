import type { VNode } from "preact";
import { EVENT_STATUSES, type EventDetail, type EventView } from "../../../features/operations/views.ts";
import { ReplayEvent } from "../actions/repairs.tsx";
import { Card, Empty, Facts, Loaded } from "../parts/layout.tsx";
import { type Columns, FilterChoices, oneOf, Pager, Table } from "../parts/lists.tsx";
import { Badge, CustomerLink, IdLink, Json, Muted, Time } from "../parts/text.tsx";
import { Timeline } from "../sections/trail.tsx";
import { useCall } from "../state/resources.ts";
import { type Query, useTitle } from "../state/route.ts";

const Customers = ({ customerIds }: EventView): VNode => (
  <span class="line">
    {customerIds.map((id) => (
      <CustomerLink key={id} id={id} />
    ))}
  </span>
);

const COLUMNS: Columns<EventView> = {
  Received: ({ receivedAt }) => <Time at={receivedAt} />,
  Event: ({ id, type }) => (
    <>
      <div>{type}</div>
      <IdLink view="event" id={id} />
    </>
  ),
  Status: ({ status }) => <Badge word={status} />,
  Customer: (event) => <Customers {...event} />,
  Result: ({ error, emitted, status }) =>
    error ?? <Muted>{emitted.join(", ") || (status === "completed" && "no change")}</Muted>,
  "": (event) => (
    <div class="buttons">
      <ReplayEvent event={event} />
    </div>
  ),
};

export function Events({ status, cursor }: Query): VNode {
  useTitle("Events");
  const page = useCall("GET /v1/events", { status: oneOf(EVENT_STATUSES, status), cursor });
  return (
    <Card title="Stripe events" aside={<FilterChoices name="status" values={EVENT_STATUSES} />}>
      <Loaded key={`${status} ${cursor}`} from={page}>
        {({ events, nextCursor }) => (
          <Table
            rows={events}
            keyOf={({ id }) => id}
            columns={COLUMNS}
            whenEmpty={nextCursor ? "None among these few hundred." : "No events."}
          />
        )}
      </Loaded>
      <Pager next={page.data?.nextCursor} />
    </Card>
  );
}

function Details({ event }: { event: EventDetail }): VNode {
  const { id, type, status, customerIds, followUps, domainEvents, payload } = event;
  const facts = {
    Id: <code>{id}</code>,
    Status: <Badge word={status} />,
    Customer: customerIds.length ? <Customers {...event} /> : <Muted>Nothing says whose it is</Muted>,
  };
  return (
    <div class="pair">
      <div class="stack">
        <Card title={type} aside={<ReplayEvent event={event} isAlways />}>
          <Facts of={facts} />
          <Timeline entries={[event]} />
          {status === "completed" && !domainEvents.length && <Empty>It caused no domain event of its own.</Empty>}
        </Card>
        {followUps.length > 0 && (
          <Card title="Follow-ups">
            <Timeline entries={followUps} />
          </Card>
        )}
      </div>
      {payload !== null && (
        <Card title="What Stripe sent">
          <Json value={payload} />
        </Card>
      )}
    </div>
  );
}

export function Event({ id = "" }: Query): VNode {
  useTitle(`Event ${id}`);
  return <Loaded from={useCall("GET /v1/events/:id", { id })}>{({ event }) => <Details event={event} />}</Loaded>;
}
