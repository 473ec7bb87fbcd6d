// Traffic above and failures below, over the same hours. Each has its own scale, or a few failures would not show.

import type { VNode } from "preact";
import { sum } from "../../../billing/common/collections.ts";
import { HOUR_MS } from "../../../billing/common/time.ts";
import type { Series, Traffic } from "../../../features/operations/views.ts";
import { numberText } from "../../../features/operations/wording.ts";

type Layer = [style: string, label: string, series: Series];

const LABEL_EVERY = 4;

const figure = (count: number, { accuracy }: Series): string =>
  `${accuracy === "estimated" ? "≈ " : ""}${numberText(count)}${accuracy === "capped" ? "+" : ""}`;

export const totalOf = (series: Series): string => figure(sum(series.counts), series);

function roundedUp(value: number): number {
  const step = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return Math.max(1, Math.ceil(value / step)) * step;
}

function Plot({ size, labels, layers }: { size: string; labels: string[]; layers: Layer[] }): VNode {
  const totals = labels.map((_, n) => sum(layers.map(([, , { counts }]) => counts[n] ?? 0)));
  const top = roundedUp(Math.max(...totals));
  const columns = labels.map((label, n) => {
    const figures = layers.map(([, name, series]) => `${name}: ${figure(series.counts[n] ?? 0, series)}`);
    const bars = layers.map(([style, , { counts }]) => {
      const count = counts[n] ?? 0;
      return count > 0 && <div key={style} class={`bar ${style}`} style={{ height: `${(100 * count) / top}%` }} />;
    });
    return (
      <div key={label} class="column" title={[label, ...figures].join("\n")}>
        {bars}
      </div>
    );
  });
  return (
    <div>
      <div class="legend">
        {layers.map(([style, name, series]) => (
          <span key={style}>
            <i class={style} />
            {name} <b>{totalOf(series)}</b>
          </span>
        ))}
      </div>
      <div class={`plot ${size}`}>
        <div class="scale">
          <span>{numberText(top)}</span>
          <span>0</span>
        </div>
        <div class="columns">{columns}</div>
      </div>
    </div>
  );
}

export function Chart({ from, bucketMs, received, failedEvents, failedDeliveries }: Traffic): VNode {
  const format = new Intl.DateTimeFormat("en-US", {
    ...(bucketMs > HOUR_MS && { month: "short", day: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
  const labels = received.counts.map((_, n) => format.format(Date.parse(from) + n * bucketMs));
  const isRough = [received, failedEvents, failedDeliveries].some(({ accuracy }) => accuracy !== "exact");
  const failures: Layer[] = [
    ["undelivered", "Failed deliveries", failedDeliveries],
    ["unprojected", "Failed events", failedEvents],
  ];
  return (
    <div class="chart">
      <Plot size="tall" labels={labels} layers={[["received", "Stripe events", received]]} />
      <Plot size="short" labels={labels} layers={failures} />
      <div class="ticks">
        {labels
          .filter((_, n) => n % LABEL_EVERY === 0)
          .map((label) => (
            <span key={label}>{label}</span>
          ))}
      </div>
      <p class="muted note">
        Times are in {format.resolvedOptions().timeZone}.
        {isRough && " ≈ is estimated from a sample, and + is capped. CloudWatch has the exact counts."}
      </p>
    </div>
  );
}
