import type { VNode } from "preact";
import { resultText } from "../../../features/operations/wording.ts";
import { DELIVERY_STATUSES, type DeliveryView } from "../../../features/receivers/views.ts";
import { ReplayDelivery, ReplayReceiver } from "../actions/repairs.tsx";
import { Card, Empty, Facts, Loaded } from "../parts/layout.tsx";
import { type Columns, FilterChoices, oneOf, Pager, Table } from "../parts/lists.tsx";
import { Badge, CustomerLink, IdLink, Json, Link, Time } from "../parts/text.tsx";
import { AttemptCount, Attempts, destinationOf, statusOf } from "../sections/trail.tsx";
import { useCall } from "../state/resources.ts";
import { type Query, useTitle } from "../state/route.ts";

const COLUMNS: Columns<DeliveryView> = {
  Created: ({ createdAt }) => <Time at={createdAt} />,
  Event: ({ id, type }) => (
    <Link view="delivery" query={{ id }}>
      {type}
    </Link>
  ),
  Status: (delivery) => <Badge word={statusOf(delivery)} />,
  Customer: ({ customerId }) => <CustomerLink id={customerId} />,
  To: destinationOf,
  "Last attempt": (delivery) => {
    const last = delivery.attempts.at(-1);
    return (
      last && (
        <>
          {resultText(last)} · <AttemptCount {...delivery} />
        </>
      )
    );
  },
  "": (delivery) => (
    <div class="buttons">
      <ReplayDelivery delivery={delivery} />
    </div>
  ),
};

function ReplayAll({ id }: { id: string }): VNode | null {
  const receiver = useCall("GET /v1/webhook-endpoints", {}).data?.endpoints.find((each) => each.id === id);
  return receiver ? <ReplayReceiver receiver={receiver} /> : null;
}

export function Deliveries({ endpointId, status, cursor }: Query): VNode {
  useTitle("Deliveries");
  const page = useCall("GET /v1/deliveries", { endpointId, status: oneOf(DELIVERY_STATUSES, status), cursor });
  const aside = (
    <div class="buttons">
      {endpointId && <ReplayAll id={endpointId} />}
      <FilterChoices name="status" values={DELIVERY_STATUSES} />
    </div>
  );
  return (
    <Card title={<>Deliveries {endpointId && <code>{endpointId}</code>}</>} aside={aside}>
      <Loaded key={`${endpointId} ${status} ${cursor}`} from={page}>
        {({ deliveries, nextCursor }) => (
          <Table
            rows={deliveries}
            keyOf={({ id }) => id}
            columns={COLUMNS}
            whenEmpty={nextCursor ? "None among these few hundred." : "No deliveries."}
          />
        )}
      </Loaded>
      <Pager next={page.data?.nextCursor} />
    </Card>
  );
}

function Details({ delivery, body }: { delivery: DeliveryView; body: string | null }): VNode {
  const { id, type, entryId, customerId, createdAt, endpointId } = delivery;
  const facts = {
    Id: <code>{id}</code>,
    Status: <Badge word={statusOf(delivery)} />,
    To: (
      <Link view="deliveries" query={{ endpointId }}>
        {destinationOf(delivery)}
      </Link>
    ),
    Customer: customerId && <CustomerLink id={customerId} />,
    Event: entryId && <IdLink view="event" id={entryId} />,
    Created: <Time at={createdAt} />,
  };
  return (
    <div class="pair">
      <div class="stack">
        <Card title={`Delivery of ${type}`} aside={<ReplayDelivery delivery={delivery} evenDelivered />}>
          <Facts of={facts} />
        </Card>
        <Card title="Attempts" aside={<AttemptCount {...delivery} />}>
          <Attempts {...delivery} />
        </Card>
      </div>
      <Card title="Body">{body ? <Json value={JSON.parse(body)} /> : <Empty>It is no longer kept.</Empty>}</Card>
    </div>
  );
}

export function Delivery({ id = "" }: Query): VNode {
  useTitle(`Delivery ${id}`);
  return <Loaded from={useCall("GET /v1/deliveries/:id", { id })}>{(found) => <Details {...found} />}</Loaded>;
}
