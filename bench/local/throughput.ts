// Events a second through `billhook dev`, beside the sync engine.
import assert from "node:assert/strict";
import { withCleanup } from "../cleanup.ts";
import { addReceiver, bodiesOf, post, signed, type Webhook } from "../client.ts";
import { figure, inTurns, machine, median, ratio, type Section, table } from "../figures.ts";
import { startSyncEngine } from "../peers/sync-engine.ts";
import { record } from "../targets.ts";
import { EVENTS_PER_CUSTOMER, standardWorkload } from "../workload.ts";
import { Dev } from "./dev.ts";

export const CUSTOMERS = 2000;
export const WARM_UP_EVENTS = 5000;
const ROUNDS = 3;

async function eventsPerSecond(bodies: Buffer[], play: (webhooks: Webhook[]) => Promise<void>): Promise<number> {
  const webhooks = signed(bodies);
  await play(webhooks.splice(0, WARM_UP_EVENTS));
  const startedAt = performance.now();
  await play(webhooks);
  return (webhooks.length * 1000) / (performance.now() - startedAt);
}

function throughDev(bodies: Buffer[], hasReceiver: boolean): Promise<number> {
  return withCleanup(async (defer) => {
    const dev = Object.assign(await Dev.start(defer), { hasReceiver });
    const receiver = hasReceiver && (await addReceiver(defer, dev.url));
    const rate = await eventsPerSecond(bodies, (webhooks) => dev.play(webhooks));
    if (receiver) assert.equal(receiver.received, dev.counts.emitted);
    return rate;
  });
}

function throughSyncEngine(bodies: Buffer[]): Promise<number> {
  return withCleanup(async (defer) => {
    const { url, database } = await startSyncEngine(defer);
    const rate = await eventsPerSecond(bodies, (webhooks) => post(url, webhooks));
    const { rowCount } = await database.query("select from stripe.subscriptions");
    assert.equal(rowCount, bodies.length / EVENTS_PER_CUSTOMER);
    return rate;
  });
}

export const throughput: Section = async () => {
  const bodies = bodiesOf(standardWorkload(WARM_UP_EVENTS / EVENTS_PER_CUSTOMER + CUSTOMERS));
  const rates = await inTurns(ROUNDS, {
    "The sync engine: stored": () => throughSyncEngine(bodies),
    "billhook: stored and projected": () => throughDev(bodies, false),
    "billhook: stored, projected and delivered": () => throughDev(bodies, true),
  });
  const baseline = median(rates["The sync engine: stored"]);
  record("projected", median(rates["billhook: stored and projected"]) / baseline);
  record("delivered", median(rates["billhook: stored, projected and delivered"]) / baseline);
  const rows = Object.entries(rates).map(([name, all]) => [
    name,
    figure(median(all)),
    `${figure(Math.min(...all))} to ${figure(Math.max(...all))}`,
    ratio(median(all), baseline),
  ]);
  return [...table(["", "Events a second", `Range of ${ROUNDS} runs`, "Against the sync engine"], rows), "", machine()];
};
