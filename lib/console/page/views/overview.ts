import { own, sum } from "../../../billing/common/collections.ts";
import type { Count } from "../../../engine/store/bounded.ts";
import type { AttentionView, Traffic } from "../../../features/operations/views.ts";
import { countText } from "../../../features/operations/wording.ts";
import { chart, totalOf } from "../chart.ts";
import { concernGroups } from "../concerns.ts";
import { type Child, h } from "../dom.ts";
import { card, choices, empty, link, muted, type Tone } from "../parts.ts";
import { get, type Query } from "../session.ts";
import { getReceivers } from "./receivers.ts";

const SPANS = { 2: "2 hours", 24: "24 hours", 168: "7 days", 720: "30 days" };

const added = (counts: Count[]): Count => ({
  count: sum(counts.map(({ count }) => count)),
  capped: counts.some(({ capped }) => capped),
});

const tile = (label: string, figure: string, tone: Tone): HTMLElement =>
  h(`div.tile.${figure === "0" ? "plain" : tone}`, muted(label), h("b", figure));

export async function overview({ hours = "24" }: Query): Promise<Child> {
  const [{ items, truncated }, traffic, receivers] = await Promise.all([
    get<AttentionView>("/v1/attention"),
    get<Traffic>("/v1/traffic", { hours }),
    getReceivers(),
  ]);
  const [open, failed] = [added(receivers.map((each) => each.open)), added(receivers.map((each) => each.failed))];
  return [
    h(
      "div.tiles",
      tile("Need attention", countText({ count: items.length, capped: truncated.length > 0 }), "warn"),
      link("deliveries", { status: "failed" }, tile("Failed deliveries", countText(failed), "bad")),
      link("receivers", {}, tile("Waiting for an attempt", countText(open), "warn")),
      link(
        "events",
        {},
        tile(`Stripe events in ${own(SPANS, hours) ?? `${hours} hours`}`, totalOf(traffic.received), "plain"),
      ),
    ),
    h(
      "div.pair",
      card(
        "Needs attention",
        null,
        items.length ? concernGroups(items, receivers, truncated) : empty("Nothing needs attention."),
      ),
      card("Traffic", choices("", { hours }, "hours", SPANS), chart(traffic)),
    ),
  ];
}
