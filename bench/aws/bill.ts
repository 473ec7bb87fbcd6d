// What AWS would charge for a month of a business, and for each thing that the business does.
import { chunks } from "../../lib/billing/common/collections.ts";
import type { Cloud } from "../../test/cloud/harness/index.ts";
import { Recorder } from "../../test/cloud/harness/recorder.ts";
import { withCleanup } from "../cleanup.ts";
import { addReceiver, bodiesOf, post, signed } from "../client.ts";
import { dollars, figure, type Section, table } from "../figures.ts";
import { record } from "../targets.ts";
import { customerIdOf, EVENTS_PER_CUSTOMER, largeCustomer, standardWorkload } from "../workload.ts";
import { type CallCosts, type Measure, measureCalls } from "./app-calls.ts";
import { deploy } from "./deployment.ts";
import { idleMonth, idleTable } from "./idle.ts";
import { Metering } from "./metering.ts";
import * as prices from "./prices.ts";
import { added, costOf, MILLION, metersIn, scaled, type Usage } from "./quantities.ts";

const FULL_BATCH = 100;
const CUSTOMERS_ONE_BY_ONE = 20;

/** For one of each. */
type UnitCosts = CallCosts & { event: Usage; batchedEvent: Usage };

const TITLES: Record<keyof UnitCosts, string> = {
  event: "Stripe event, one by one",
  batchedEvent: "Stripe event, in a full batch",
  check: "Check of a feature",
  meterCheck: "Check of a meter",
  loneSpend: "Keyed spend, alone",
  busySpend: "Keyed spend, in a burst",
};

const MONTH: [keyof UnitCosts, count: number][] = [
  ["event", 30_000],
  ["check", 10 * MILLION],
  ["loneSpend", 1.5 * MILLION],
  ["busySpend", 1.5 * MILLION],
];

/** Stripe always comes through the gateway. */
const throughGateway = (one: Usage): Usage => ({ ...one, "HTTP API requests": 1 });

async function play(cloud: Cloud, bodies: Buffer[], size: number): Promise<void> {
  for (const batch of chunks(bodies, size)) {
    await cloud.stream.holding(() => post(cloud.url, signed(batch), 2));
    await cloud.idle();
  }
}

function monthTable(units: UnitCosts, idle: Usage): string[] {
  const idleCost = costOf(idle, prices.ALWAYS_FREE);
  const costs = (usages: Usage[], count: number): number[] => usages.map((usage) => costOf(scaled(usage, count)));
  const rows = MONTH.map(([name, count]) => ({
    name,
    count,
    both: costs([units[name], throughGateway(units[name])], count),
  }));
  const total = (column: number): number => rows.reduce((sum, { both }) => sum + (both[column] ?? 0), idleCost);
  record("monthInside", total(0));
  record("monthThroughGateway", total(1));
  return table(
    ["A month with 10,000 customers", "How many", "From inside the account", "Through the gateway"],
    [
      ...rows.map(({ name, count, both }) => [TITLES[name], figure(count), ...both.map(dollars)]),
      ["Idle cost", "", dollars(idleCost), dollars(idleCost)],
      ["**billhook**", "", `**${dollars(total(0))}**`, `**${dollars(total(1))}**`],
    ],
  );
}

function unitTable(units: UnitCosts): string[] {
  const names = Object.keys(TITLES) as (keyof UnitCosts)[];
  const aMillion = (name: keyof UnitCosts): number => costOf(scaled(units[name], MILLION));
  record("events", aMillion("event"));
  record("checksInside", aMillion("check"));
  return table(
    ["For each", ...names.map((name) => TITLES[name])],
    [
      ...metersIn(...Object.values(units)).map((meter) => [
        meter,
        ...names.map((name) => figure(units[name][meter] ?? 0, 3)),
      ]),
      ["**A million cost**", ...names.map((name) => `**${dollars(aMillion(name))}**`)],
    ],
  );
}

function writesTable(writeUnits: Map<string, number>): string[] {
  const rows = [...writeUnits].sort(([, a], [, b]) => b - a).map(([kind, units]) => [`\`${kind}\``, figure(units, 2)]);
  return table(["Kind of item", "Write units for each Stripe event, the index's included"], rows);
}

function notes(bytesPerEvent: number, deliveriesPerEvent: number): string[] {
  const { read, write, transaction, otherCall, receiver, compute } = prices.ASSUMED;
  const gigabytes = (bytesPerEvent * MILLION) / 2 ** 30;
  const monthly = dollars(gigabytes * (prices.STORAGE_GB_MONTH + prices.BACKUP_GB_MONTH));
  return [
    `Prices are those of ${prices.PRICES_AS_OF}. Assumed latencies: ${read} ms for a read, ${write} ms for a write,`,
    `${transaction} ms for a transaction, ${otherCall} ms for any other call and ${receiver} ms for the receiver, plus ${compute} ms of a whole core for`,
    "each invocation and each call.",
    "",
    `A million Stripe events make ${figure(deliveriesPerEvent, 2)} million deliveries. Storage comes on top: they leave ${figure(gigabytes, 1)} GB,`,
    `which costs ${monthly} a month with point-in-time recovery.`,
  ];
}

export const bill: Section = () =>
  withCleanup(async (defer) => {
    const recorder = new Recorder({ keep: true });
    const metering = new Metering(recorder);
    const cloud = await deploy(defer, recorder);
    const receiver = await addReceiver(defer, cloud.url);
    const oneByOne = bodiesOf(standardWorkload(FULL_BATCH + CUSTOMERS_ONE_BY_ONE, FULL_BATCH));
    const inBatches = oneByOne.splice(0, FULL_BATCH * EVENTS_PER_CUSTOMER);

    // A function's first invocations read secrets and set the table up.
    await play(cloud, bodiesOf(largeCustomer(2)), 2);
    for (let sweeps = 0; sweeps < 2; sweeps++) await cloud.sweep().then(cloud.idle);
    const logged = recorder.logs.length;
    const idleSweep = await metering.during(cloud.sweep);
    const idle = idleMonth(
      cloud,
      idleSweep,
      recorder.logs.slice(logged).map(({ text }) => text),
    );

    // The sweeper's check of the work counts. What a sweep costs anyway belongs to the idle month.
    const measure: Measure = async (count, work) =>
      scaled(added(await metering.during(() => work().then(cloud.sweep)), scaled(idleSweep, -1)), 1 / count);

    const event = await measure(oneByOne.length, () => play(cloud, oneByOne, 1));
    const writeUnits = new Map([...metering.writeUnitsByKind].map(([kind, units]) => [kind, units / oneByOne.length]));
    const received = receiver.received;
    const storedBytes = metering.capacity.storedBytes();
    const batchedEvent = await measure(inBatches.length, () => play(cloud, inBatches, FULL_BATCH));
    const bytesPerEvent = (metering.capacity.storedBytes() - storedBytes) / inBatches.length;
    const deliveriesPerEvent = (receiver.received - received) / inBatches.length;
    const customerIds = Array.from({ length: CUSTOMERS_ONE_BY_ONE }, (_, n) => customerIdOf(FULL_BATCH + n));
    const units = { event, batchedEvent, ...(await measureCalls(defer, cloud, { customerIds, receiver, measure })) };
    const parts = [
      monthTable(units, idle),
      unitTable(units),
      notes(bytesPerEvent, deliveriesPerEvent),
      writesTable(writeUnits),
      idleTable(idle),
    ];
    return parts.flatMap((lines) => ["", ...lines]).slice(1);
  });
