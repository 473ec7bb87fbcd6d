// A Stripe event, its domain events, and each attempt at delivering them.

import type { ComponentChildren, VNode } from "preact";
import type { DomainEventView, EventTrail } from "../../../features/operations/views.ts";
import { counted, numberText, resultText } from "../../../features/operations/wording.ts";
import type { AttemptView, DeliveryView } from "../../../features/receivers/views.ts";
import { ReplayDelivery } from "../actions/repairs.tsx";
import { Disclosure } from "../parts/layout.tsx";
import { type Columns, Table } from "../parts/lists.tsx";
import { Badge, IdLink, Json, Link, Muted, RelativeTime, Time } from "../parts/text.tsx";

const ATTEMPT_COLUMNS: Columns<AttemptView> = {
  Attempt: ({ at, round }) => (
    <>
      <Time at={at} /> {round > 0 && <Muted>replay {round}</Muted>}
    </>
  ),
  Result: (attempt) => <span class={attempt.error ? "bad-text" : undefined}>{resultText(attempt)}</span>,
  Took: ({ durationMs }) => `${numberText(durationMs)} ms`,
  Answer: ({ response }) => response && <pre>{response}</pre>,
};

export const Attempts = ({ attempts }: DeliveryView): VNode => (
  <Table
    rows={attempts}
    keyOf={(attempt) => String(attempts.indexOf(attempt))}
    columns={ATTEMPT_COLUMNS}
    whenEmpty="No attempt yet."
  />
);

/** The mail receiver's own address is the sender's. */
export function destinationOf({ recipient, url, endpointId }: DeliveryView): string {
  if (recipient) return `Mail to ${recipient}`;
  if (url === null) return endpointId;
  return /^https?:/.test(url) || !url.includes("@") ? url : "Mail";
}

export const statusOf = ({ status, paused }: DeliveryView): string => (paused ? "paused" : status);

export function AttemptCount({ attempts, status, paused, nextAttemptAt }: DeliveryView): VNode {
  return (
    <Muted>
      {counted(attempts.length, "attempt")}
      {!paused && status === "retrying" && nextAttemptAt && (
        <>
          , next <RelativeTime at={nextAttemptAt} />
        </>
      )}
    </Muted>
  );
}

function DeliveryLine({ delivery }: { delivery: DeliveryView }): VNode {
  const summary = (
    <>
      <Badge word={statusOf(delivery)} />
      <span>{destinationOf(delivery)}</span>
      <AttemptCount {...delivery} />
      <ReplayDelivery delivery={delivery} />
    </>
  );
  return (
    <Disclosure id={delivery.id} summary={summary}>
      <Attempts {...delivery} />
      {delivery.attempts.length > 0 && (
        <Link view="delivery" query={{ id: delivery.id }}>
          What was sent
        </Link>
      )}
    </Disclosure>
  );
}

function DomainEvent({ id, type, summary, data, deliveries }: DomainEventView): VNode {
  const heading = (
    <>
      <b>{type}</b>
      <Muted>{summary}</Muted>
    </>
  );
  return (
    <div class="domain-event">
      <Disclosure id={id} summary={heading}>
        <Json value={{ id, data }} />
      </Disclosure>
      <div class="deliveries">
        {deliveries.map((delivery) => (
          <DeliveryLine key={delivery.id} delivery={delivery} />
        ))}
        {!deliveries.length && <Muted>No receiver takes it</Muted>}
      </div>
    </div>
  );
}

function titleOf({ id, type, domainEvents }: EventTrail): [title: string, subject: ComponentChildren] {
  const cause = domainEvents[0]?.stripeEventId;
  const isTask = type.startsWith("task.");
  if (isTask && cause) return ["Follow-up of", <IdLink key={cause} view="event" id={cause} />];
  if (!isTask) return [type, <IdLink key={id} view="event" id={id} />];
  const link = (
    <Link view="event" query={{ id }}>
      <code>{type}</code>
    </Link>
  );
  return [type === "task.request" ? "API request" : "billhook's own task", link];
}

function Entry({ entry }: { entry: EventTrail }): VNode {
  const [title, subject] = titleOf(entry);
  return (
    <li class="trail">
      <div class="line">
        <strong>{title}</strong>
        {subject}
        {entry.status !== "completed" && <Badge word={entry.status} />}
        <Muted>
          <Time at={entry.receivedAt} />
        </Muted>
      </div>
      {entry.error && <pre>{entry.error}</pre>}
      {entry.domainEvents.map((event) => (
        <DomainEvent key={event.id} {...event} />
      ))}
    </li>
  );
}

export const Timeline = ({ entries }: { entries: EventTrail[] }): VNode => (
  <ol class="timeline">
    {entries.map((entry) => (
      <Entry key={entry.id} entry={entry} />
    ))}
  </ol>
);
