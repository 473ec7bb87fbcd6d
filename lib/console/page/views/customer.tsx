import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { CustomerReport } from "../../../features/operations/views.ts";
import { matchText } from "../../../features/operations/wording.ts";
import { AssignPayment, SendState } from "../actions/fixes.tsx";
import { Grant } from "../actions/grants.tsx";
import { Card, Empty, Loaded } from "../parts/layout.tsx";
import { Pager } from "../parts/lists.tsx";
import { Badge, Link, Muted } from "../parts/text.tsx";
import { AttentionList } from "../sections/attention.tsx";
import { AuditTable } from "../sections/audit.tsx";
import { Entitlements } from "../sections/entitlements.tsx";
import { Holdings } from "../sections/holdings.tsx";
import { Timeline } from "../sections/trail.tsx";
import { useCall } from "../state/resources.ts";
import { type Query, useTitle } from "../state/route.ts";
import { Miss } from "./customers.tsx";

const CHANGES_SHOWN = 5;
const ENTRIES_SHOWN = 15;

function Heading({ customer, known, erased, entitlements }: CustomerReport): VNode {
  const { id, name, email, stripeCustomerId, stripeCustomerDeleted, stripeCustomerVerified } = customer;
  return (
    <div class="heading">
      <div>
        <h1>
          <bdi>{id}</bdi>
        </h1>
        <div class="line muted">
          {!known && "Stripe has not named this customer. If they paid, search for their email or a Stripe id."}
          {name && <bdi>{name}</bdi>}
          {email && <bdi>{email}</bdi>}
          {stripeCustomerId && <code>{stripeCustomerId}</code>}
          {stripeCustomerId && !stripeCustomerVerified && <Badge word="linked only by a checkout's reference" />}
          {stripeCustomerDeleted && <Badge word="deleted in Stripe" />}
          {erased && <Badge word="erased" />}
        </div>
      </div>
      <div class="buttons">
        {known && <SendState customerId={id} />}
        <AssignPayment customerId={id} />
        <Grant customerId={id} entitlements={entitlements} />
      </div>
    </div>
  );
}

function Found({ id }: { id: string }): VNode | null {
  const match = useCall("GET /v1/search", { id }).data?.match;
  return match ? <p class="found">{matchText(match)}</p> : null;
}

/** Once it is shown it stays, to say that its items are resolved. */
function Attention({ concerns }: CustomerReport): VNode | null {
  const wasNeeded = useRef(false);
  wasNeeded.current ||= concerns.length > 0;
  if (!wasNeeded.current) return null;
  return (
    <Card title="Needs attention">
      <AttentionList items={concerns} isOwn />
    </Card>
  );
}

function History({ customerId, cursor }: { customerId: string; cursor: string | undefined }): VNode {
  const page = useCall("GET /v1/customers/timeline", { customerId, cursor, limit: ENTRIES_SHOWN });
  return (
    <Card title="Timeline" aside={<Muted>newest first</Muted>}>
      <Loaded from={page}>
        {({ events, nextCursor }) =>
          events.length ? (
            <Timeline entries={events} />
          ) : (
            !nextCursor && <Empty>Nothing has changed in the last 90 days.</Empty>
          )
        }
      </Loaded>
      <Pager next={page.data?.nextCursor} />
    </Card>
  );
}

function Changes({ customerId }: { customerId: string }): VNode {
  return (
    <Card
      title="Audit log"
      aside={
        <Link view="audit" query={{ customerId }}>
          Show all of theirs
        </Link>
      }
    >
      <Loaded from={useCall("GET /v1/audit", { customerId, limit: CHANGES_SHOWN })}>
        {({ logs }) => <AuditTable logs={logs} />}
      </Loaded>
    </Card>
  );
}

export function Customer({ id = "", cursor, limit, found, isNew }: Query): VNode {
  const report = useCall("GET /v1/customers/report", { customerId: id, limit });
  useTitle(report.data?.customer.name ?? id);
  function page(data: CustomerReport): VNode {
    if (!data.stored && !isNew)
      return (
        <Card title="No such customer">
          <Miss text={id} />
        </Card>
      );
    return (
      <>
        <Heading {...data} />
        {found && <Found id={found} />}
        <div class="pair">
          <div class="stack">
            <Attention {...data} />
            <Entitlements report={data} />
            <Holdings report={data} />
          </div>
          <div class="stack">
            <History customerId={data.customer.id} cursor={cursor} />
            <Changes customerId={data.customer.id} />
          </div>
        </div>
      </>
    );
  }
  return <Loaded from={report}>{page}</Loaded>;
}
