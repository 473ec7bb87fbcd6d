// A month with no traffic.
import { sum } from "../../lib/billing/common/collections.ts";
import { MINUTE_MS } from "../../lib/billing/common/time.ts";
import { SWEEP_INTERVAL_MS } from "../../lib/pipeline/sweeper/sweep.ts";
import type { Cloud } from "../../test/cloud/harness/index.ts";
import { dollars, figure, table } from "../figures.ts";
import * as prices from "./prices.ts";
import { costOf, metersIn, scaled, type Usage } from "./quantities.ts";

const MONTH_MS = 730 * 60 * MINUTE_MS;

/** What is billed by the month, from the template and from the log of one idle sweep. */
export function idleMonth({ template }: Cloud, sweep: Usage, log: string[]): Usage {
  const usage = scaled(sweep, MONTH_MS / SWEEP_INTERVAL_MS);
  const sources: string[] = template.all("AWS::Lambda::EventSourceMapping").map((each) => each.EventSourceArn);
  for (const queue of sources.filter((source) => source.includes(":sqs:"))) {
    const meter = queue.endsWith(".fifo") ? "SQS FIFO requests" : "SQS standard requests";
    usage[meter] = (usage[meter] ?? 0) + (prices.IDLE_POLLS_A_MINUTE * MONTH_MS) / MINUTE_MS;
  }
  const alarmMetrics = template.idsOf("AWS::CloudWatch::Alarm").map((id): number => {
    const parts: { MetricStat?: object }[] | undefined = template.rawPropertiesOf(id).Metrics;
    return parts?.filter(({ MetricStat }) => MetricStat).length ?? 1;
  });
  return {
    ...usage,
    // The sweeper's copy of Stripe's secret lasts a minute, so on AWS each sweep reads it again.
    "Secrets Manager calls": MONTH_MS / SWEEP_INTERVAL_MS,
    "Secret-months": template.idsOf("AWS::SecretsManager::Secret").length,
    "Alarm metric-months": sum(alarmMetrics),
    "Custom metric-months": sum(log.map((line) => JSON.parse(line)._aws.CloudWatchMetrics[0].Metrics.length)),
    "Dashboard-months": template.idsOf("AWS::CloudWatch::Dashboard").length,
  };
}

export function idleTable(usage: Usage): string[] {
  const costs = (some: Usage): string[] => [costOf(some, prices.ALWAYS_FREE), costOf(some)].map(dollars);
  return table(
    ["An idle month", "Quantity", "Cost", "With CloudWatch's free allowance used up"],
    [
      ...metersIn(usage).map((meter) => [meter, figure(usage[meter] ?? 0), ...costs({ [meter]: usage[meter] })]),
      ["**billhook**", "", ...costs(usage).map((cost) => `**${cost}**`)],
    ],
  );
}
