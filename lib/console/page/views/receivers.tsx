import type { VNode } from "preact";
import type { ReceiverView } from "../../../features/receivers/views.ts";
import { countText, stateText } from "../../../features/receivers/wording.ts";
import { PauseOrResume, ReplayReceiver, TestReceiver } from "../actions/repairs.tsx";
import { Card, Loaded } from "../parts/layout.tsx";
import { type Columns, Table } from "../parts/lists.tsx";
import { Badge, Link, Muted, RelativeTime } from "../parts/text.tsx";
import { useCall } from "../state/resources.ts";
import { useTitle } from "../state/route.ts";

function Status(receiver: ReceiverView): VNode {
  const { state, failingSince, rotating } = receiver;
  return (
    <div class="line">
      <Badge word={state} />
      {rotating && <Badge word="rotating" />}
      {state !== "healthy" && <span>{stateText(receiver)}</span>}
      {state === "failing" && failingSince && (
        <Muted>
          began <RelativeTime at={failingSince} />
        </Muted>
      )}
    </div>
  );
}

const COLUMNS: Columns<ReceiverView> = {
  Receiver: ({ id, url, kind }) => (
    <>
      <div>
        <Link view="deliveries" query={{ endpointId: id }}>
          {kind === "mail" ? `Mail from ${url}` : url}
        </Link>
      </div>
      <code>{id}</code>
    </>
  ),
  Takes: ({ events }) => (events === "*" ? "all events" : events.join(", ")),
  Status: (receiver) => <Status {...receiver} />,
  Waiting: ({ open }) => countText(open),
  Failed: ({ id, failed }) => (
    <Link view="deliveries" query={{ endpointId: id, status: "failed" }}>
      {countText(failed)}
    </Link>
  ),
  "": (receiver) => (
    <div class="buttons">
      <ReplayReceiver receiver={receiver} />
      <TestReceiver receiver={receiver} />
      <PauseOrResume receiver={receiver} />
    </div>
  ),
};

const NONE = 'No receivers yet. Declare one under webhooks.forwarding, or run "billhook receivers add URL".';

export function Receivers(): VNode {
  useTitle("Receivers");
  return (
    <Card title="Receivers">
      <Loaded from={useCall("GET /v1/webhook-endpoints", {})}>
        {({ endpoints }) => <Table rows={endpoints} keyOf={({ id }) => id} columns={COLUMNS} whenEmpty={NONE} />}
      </Loaded>
    </Card>
  );
}
