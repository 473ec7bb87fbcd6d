import type { VNode } from "preact";
import { sum } from "../../../billing/common/collections.ts";
import type { Count } from "../../../engine/store/bounded.ts";
import { countText } from "../../../features/receivers/wording.ts";
import { Card, Loaded } from "../parts/layout.tsx";
import { Choices } from "../parts/lists.tsx";
import { Link, Muted } from "../parts/text.tsx";
import { AttentionList } from "../sections/attention.tsx";
import { Chart, totalOf } from "../sections/chart.tsx";
import type { Tone } from "../state/outcomes.ts";
import { type Resource, useCall } from "../state/resources.ts";
import { type Query, useTitle } from "../state/route.ts";

const SPANS = new Map([
  ["2", "2 hours"],
  ["24", "24 hours"],
  ["168", "7 days"],
  ["720", "30 days"],
]);

const added = (counts: Count[]): string =>
  countText({ count: sum(counts.map(({ count }) => count)), capped: counts.some(({ capped }) => capped) });

/** A figure that could not be refreshed is not shown. */
function Tile<Data>(props: { label: string; tone: Tone; from: Resource<Data>; figure(data: Data): string }): VNode {
  const { data, error } = props.from;
  const figure = data === undefined || error ? "–" : props.figure(data);
  return (
    <div class={`tile ${figure === "0" || figure === "–" ? "plain" : props.tone}`}>
      <Muted>{props.label}</Muted>
      <b>{figure}</b>
    </div>
  );
}

export function Overview({ hours = "24" }: Query): VNode {
  useTitle("Overview");
  const attention = useCall("GET /v1/attention", {});
  const traffic = useCall("GET /v1/traffic", { hours });
  const receivers = useCall("GET /v1/webhook-endpoints", {});
  const span = SPANS.get(hours) ?? `${hours} hours`;
  return (
    <>
      <div class="tiles">
        <Tile
          label="Need attention"
          tone="warn"
          from={attention}
          figure={({ items, truncated }) => countText({ count: items.length, capped: truncated.length > 0 })}
        />
        <Link view="deliveries" query={{ status: "failed" }}>
          <Tile
            label="Failed deliveries"
            tone="bad"
            from={receivers}
            figure={({ endpoints }) => added(endpoints.map(({ failed }) => failed))}
          />
        </Link>
        <Link view="receivers">
          <Tile
            label="Waiting for an attempt"
            tone="warn"
            from={receivers}
            figure={({ endpoints }) => added(endpoints.map(({ open }) => open))}
          />
        </Link>
        <Link view="events">
          <Tile
            label={`Stripe events in ${span}`}
            tone="plain"
            from={traffic}
            figure={({ received }) => totalOf(received)}
          />
        </Link>
      </div>
      <div class="pair">
        <Card title="Needs attention">
          <Loaded from={attention}>
            {(list) => <AttentionList {...list} receivers={receivers.data?.endpoints} />}
          </Loaded>
        </Card>
        <Card title="Traffic" aside={<Choices name="hours" labels={[...SPANS]} current={hours} />}>
          <Loaded from={traffic}>{(counts) => <Chart {...counts} />}</Loaded>
        </Card>
      </div>
    </>
  );
}
