// What AWS would charge for a million events, and for a month with none.
import { chunks, sum } from "../../lib/billing/common/collections.ts";
import { MINUTE_MS } from "../../lib/billing/common/time.ts";
import { SWEEP_INTERVAL_MS } from "../../lib/pipeline/sweeper/sweep.ts";
import type { Cloud } from "../../test/cloud/harness/index.ts";
import { Recorder } from "../../test/cloud/harness/recorder.ts";
import { withCleanup } from "../cleanup.ts";
import { addReceiver, bodiesOf, post, signed } from "../client.ts";
import { dollars, figure, ratio, type Section, table } from "../figures.ts";
import { EVENTS_PER_CUSTOMER, largeCustomer, standardWorkload } from "../workload.ts";
import { deploy } from "./deployment.ts";
import { Metering, type Usage } from "./metering.ts";
import * as prices from "./prices.ts";

const MILLION = 1e6;
const MONTH_MS = 730 * 60 * MINUTE_MS;
const FULL_BATCH = 100;
const CUSTOMERS_ONE_BY_ONE = 20;

const entriesOf = (usage: Usage): [prices.Meter, number][] => Object.entries(usage) as [prices.Meter, number][];

const scaled = (usage: Usage, factor: number): Usage =>
  Object.fromEntries(entriesOf(usage).map(([meter, quantity]) => [meter, quantity * factor]));

const costOf = (usage: Usage, free: Usage = {}): number =>
  sum(entriesOf(usage).map(([meter, quantity]) => Math.max(0, quantity - (free[meter] ?? 0)) * prices.PRICES[meter]));

const metersIn = (...usages: Usage[]): prices.Meter[] =>
  (Object.keys(prices.PRICES) as prices.Meter[]).filter((meter) => usages.some((usage) => usage[meter]));

/** Plays the events in batches of `size`, and then has the sweeper verify them. */
async function play(cloud: Cloud, bodies: Buffer[], size: number): Promise<void> {
  for (const batch of chunks(bodies, size)) {
    await cloud.stream.holding(() => post(cloud.url, signed(batch), 2));
    await cloud.idle();
  }
  await cloud.sweep();
}

function trafficTable(full: Usage, single: Usage, deliveriesPerEvent: number): string[] {
  const outpost = MILLION * deliveriesPerEvent * prices.OUTPOST_PER_DELIVERY;
  const both = (cells: (usage: Usage) => string[]): string[] => [full, single].flatMap(cells);
  return table(
    ["A million events", "Full batches: for each event", "Cost", "Batches of one: for each event", "Cost"],
    [
      ...metersIn(full, single).map((meter) => [
        meter,
        ...both(({ [meter]: used = 0 }) => [figure(used / MILLION, 3), dollars(used * prices.PRICES[meter])]),
      ]),
      ["**billhook**", ...both((usage) => ["", `**${dollars(costOf(usage))}**`])],
      [
        `Against hosted Outpost: ${dollars(outpost)} for ${figure(deliveriesPerEvent, 2)} million deliveries`,
        ...both((usage) => ["", ratio(costOf(usage), outpost)]),
      ],
    ],
  );
}

/** What is billed by the month, from the template and from the log of one idle sweep. */
function idleMonth({ template }: Cloud, sweep: Usage, log: string[]): Usage {
  const usage = scaled(sweep, MONTH_MS / SWEEP_INTERVAL_MS);
  const sources: string[] = template.all("AWS::Lambda::EventSourceMapping").map((each) => each.EventSourceArn);
  for (const queue of sources.filter((source) => source.includes(":sqs:"))) {
    const meter = queue.endsWith(".fifo") ? "SQS FIFO requests" : "SQS standard requests";
    usage[meter] = (usage[meter] ?? 0) + (prices.IDLE_POLLS_A_MINUTE * MONTH_MS) / MINUTE_MS;
  }
  const alarmMetrics = template.idsOf("AWS::CloudWatch::Alarm").map((id): number => {
    const parts: object[] | undefined = template.rawPropertiesOf(id).Metrics;
    return parts?.filter((part) => "MetricStat" in part).length ?? 1;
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

function idleTable(usage: Usage): string[] {
  const costs = (some: Usage): string[] => [costOf(some, prices.ALWAYS_FREE), costOf(some)].map(dollars);
  return table(
    ["An idle month", "Quantity", "Cost", "With CloudWatch's free allowance used up"],
    [
      ...metersIn(usage).map((meter) => [meter, figure(usage[meter] ?? 0), ...costs({ [meter]: usage[meter] })]),
      ["**billhook**", "", ...costs(usage).map((cost) => `**${cost}**`)],
    ],
  );
}

function notes(bytesPerEvent: number): string[] {
  const { read, write, transaction, otherCall, receiver, compute } = prices.ASSUMED;
  const gigabytes = (bytesPerEvent * MILLION) / 2 ** 30;
  const monthly = dollars(gigabytes * (prices.STORAGE_GB_MONTH + prices.BACKUP_GB_MONTH));
  return [
    `Prices are those of ${prices.PRICES_AS_OF}. Assumed latencies: ${read} ms for a read, ${write} ms for a write,`,
    `${transaction} ms for a transaction, ${otherCall} ms for any other call and ${receiver} ms for the receiver, plus ${compute} ms of a whole core for`,
    "each invocation and each call.",
    "",
    `Storage comes on top. A million events leave ${figure(gigabytes, 1)} GB, which costs ${monthly} a month with point-in-time recovery.`,
  ];
}

export const bill: Section = () =>
  withCleanup(async (defer) => {
    const recorder = new Recorder({ keep: true });
    const metering = new Metering(recorder);
    const cloud = await deploy(defer, recorder);
    const receiver = await addReceiver(defer, cloud.url);
    const bodies = bodiesOf(standardWorkload(FULL_BATCH + CUSTOMERS_ONE_BY_ONE, FULL_BATCH));
    const perMillion = async (events: Buffer[], size: number): Promise<Usage> =>
      scaled(await metering.during(() => play(cloud, events, size)), MILLION / events.length);
    const inBatches = bodies.splice(0, FULL_BATCH * EVENTS_PER_CUSTOMER);

    // A function's first invocations read secrets and set the table up.
    await play(cloud, bodiesOf(largeCustomer(2)), 2);
    const single = await perMillion(bodies, 1);
    const [received, storedBytes] = [receiver.received, metering.capacity.storedBytes()];
    const full = await perMillion(inBatches, FULL_BATCH);
    const logged = recorder.logs.length;
    const sweep = await metering.during(cloud.sweep);
    const sweepLog = recorder.logs.slice(logged).map(({ text }) => text);
    return [
      ...trafficTable(full, single, (receiver.received - received) / inBatches.length),
      "",
      ...notes((metering.capacity.storedBytes() - storedBytes) / inBatches.length),
      "",
      ...idleTable(idleMonth(cloud, sweep, sweepLog)),
    ];
  });
