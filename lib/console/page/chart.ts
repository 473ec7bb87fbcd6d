// Traffic above and failures below, over the same hours. Each has its own scale, or a few failures would not show.
import { sum } from "../../billing/common/collections.ts";
import type { Series, Traffic } from "../../features/operations/views.ts";
import { numberText } from "../../features/operations/wording.ts";
import { h, withAttributes } from "./dom.ts";

type Layer = [style: string, label: string, series: Series];

const LABEL_EVERY = 4;

const figure = (count: number, { accuracy }: Series): string =>
  `${accuracy === "estimated" ? "≈ " : ""}${numberText(count)}${accuracy === "capped" ? "+" : ""}`;

export const totalOf = (series: Series): string => figure(sum(series.counts), series);

function roundedUp(value: number): number {
  const step = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return Math.max(1, Math.ceil(value / step)) * step;
}

function plot(style: string, labels: string[], layers: Layer[]): HTMLElement {
  const top = roundedUp(Math.max(...labels.map((_, n) => sum(layers.map(([, , { counts }]) => counts[n] ?? 0)))));
  const columns = labels.map((label, n) => {
    const bars = layers.map(([layer, , { counts }]) => {
      const bar = counts[n] ? h(`div.bar.${layer}`) : null;
      bar?.style.setProperty("height", `${(100 * (counts[n] ?? 0)) / top}%`);
      return bar;
    });
    const figures = layers.map(([, name, series]) => `${name}: ${figure(series.counts[n] ?? 0, series)}`);
    return withAttributes(h("div.column", bars), { title: [label, ...figures].join("\n") });
  });
  const legend = layers.map(([layer, name, series]) => h("span", h(`i.${layer}`), `${name} `, h("b", totalOf(series))));
  const scale = h("div.scale", h("span", numberText(top)), h("span", "0"));
  return h("div", h("div.legend", legend), h(`div.plot.${style}`, scale, h("div.columns", columns)));
}

export function chart({ from, bucketMs, received, failedEvents, failedDeliveries }: Traffic): HTMLElement {
  const format = new Intl.DateTimeFormat("en-US", {
    ...(bucketMs > 3_600_000 && { month: "short", day: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
  const labels = received.counts.map((_, n) => format.format(Date.parse(from) + n * bucketMs));
  const ticks = labels.filter((_, n) => n % LABEL_EVERY === 0).map((label) => h("span", label));
  const isRough = [received, failedEvents, failedDeliveries].some(({ accuracy }) => accuracy !== "exact");
  return h(
    "div.chart",
    plot("tall", labels, [["received", "Stripe events", received]]),
    plot("short", labels, [
      ["undelivered", "Failed deliveries", failedDeliveries],
      ["unprojected", "Failed events", failedEvents],
    ]),
    h("div.ticks", ticks),
    isRough && h("p.muted", "≈ is estimated from a sample, and + is capped. CloudWatch has the exact counts."),
  );
}
