// Records ../format-1 from a checkout of the release, whose path is the one argument.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { open } from "lmdb";
import { loadRelease, writeFixture } from "../fixture.ts";
import { receivers, startLocal, stripeApi } from "../surroundings.ts";
import { config, firstConfig } from "./config.ts";
import { playHistory, START } from "./history.ts";
import { ask, CORRECTED, IN_PROGRESS, UNDISTURBED, UNLINKED } from "./questions.ts";

const MODULES = [
  "api/handle",
  "aws/calls",
  "aws/dynamo-store",
  "aws/format",
  "aws/items",
  "billing/parse-config",
  "local/dev-secrets",
  "local/system",
  "pipeline/delivery/deliver",
  "pipeline/ingest",
  "pipeline/projection/project",
  "pipeline/stripe-client",
  "pipeline/sweep",
  "pipeline/table/ledger",
  "pipeline/table/packing",
  "testing/random",
  "testing/stripe-account",
  "testing/virtual-clock",
];

const { outputFiles } = await build({
  stdin: {
    contents: MODULES.map((name) => `export * from "./lib/${name}.ts";`).join("\n"),
    resolveDir: resolve(process.argv[2]),
  },
  bundle: true,
  minify: true,
  keepNames: true,
  packages: "external",
  platform: "node",
  format: "esm",
  write: false,
});
writeFixture("release.mjs", outputFiles[0].contents);

const release = await loadRelease();
const directory = mkdtempSync(join(tmpdir(), "billhook-recording-"));
const clock = new release.VirtualClock(START);
const s = new release.StripeAccount({ now: START / 1000, random: release.seeded(1) });
const { down, accepted, transports } = receivers();
const stripeAnswers = {};
const stripe = await stripeApi(stripeAnswers, clock.now);
const start = (config: object) =>
  startLocal(release, { directory, config, clock, stripeApiUrl: stripe.url, transports });
let local = await start(firstConfig);

/** Once frozen: the entries that the projector has not seen, and what waits in the queues and the scheduler. */
let unprojected = [];
const messages = [];

async function advance(ms: number) {
  await local.advance(ms);
  s.now = Math.ceil(clock.now() / 1000);
}

async function projectOnce(isChosen) {
  const chosen = unprojected.filter((entry) => isChosen(entry) && entry.receivedAt <= clock.now());
  unprojected = unprojected.filter((entry) => !chosen.includes(entry));
  await release.project(local.system.context, chosen);
}

const known = await playHistory({
  s,
  down,
  stripeAnswers,
  advance,
  projectOnce,
  ok: (...call) => local.ok(...call),
  async send() {
    for (const event of s.take()) {
      await local.post(event);
      await local.system.idle();
    }
  },
  async skip(ms: number) {
    await advance(20 * 60_000);
    clock.jump(ms - 40 * 60_000);
    await advance(20 * 60_000);
  },
  async deployNewConfigAndFreeze() {
    const { context } = local.system;
    context.store.onEntry = ({ data }) => unprojected.push(data);
    context.queue.send = async (sent) => messages.push(...sent);
    context.settings.catalogue = release.parseConfig(config);
    await release.sweep(context);
  },
  async stepUntil(kind: string, isStep) {
    while (!unprojected.some(({ task }) => task?.kind === kind)) {
      await projectOnce(isStep);
      clock.jump(100);
    }
  },
});
// Format 1 makes this task only when a replay cures a failure, which takes a change of code.
await local.system.context.store.write([release.putTask({ kind: "release", entryId: "evt_live" }, clock.now())]);
await local.system.close();

const recordedAt = clock.now();
const file = join(directory, "store.lmdb");
const root = open({ path: file });
const stored = root.openDB({ name: "items", keyEncoding: "binary", encoding: "string" });
const items = Array.from(stored.getRange(), ({ value }) => JSON.parse(value));
await root.backup(`${file}.compact`, true);
await root.close();
writeFixture("store.lmdb", readFileSync(`${file}.compact`));
const table = items.map((item) => release.itemAttributes(item, release.pack(item.data).toString("base64")));
writeFixture("table.json", JSON.stringify(table));

// What the release itself makes of that store.
const acceptedBefore = new Set(accepted.splice(0).map(({ receiver, event }) => `${receiver} ${event.id}`));
down.clear();
local = await start(config);
await advance(30 * 60_000);
const storedEventIds = new Set(items.flatMap(({ data }) => [data.emitted ?? []].flat().map(({ event }) => event.id)));
const owed = accepted.filter(
  ({ receiver, event }) => storedEventIds.has(event.id) && !acceptedBefore.has(`${receiver} ${event.id}`),
);
const answers = await ask(local, [...UNDISTURBED, ...UNLINKED, ...IN_PROGRESS, ...CORRECTED]);
const { endpoints: receiverViews } = await local.ok("GET", "/v1/webhook-endpoints");
const recording = { recordedAt, askedAt: clock.now(), config, stripeAnswers, messages, ...known };
writeFixture(
  "recording.json",
  JSON.stringify({ ...recording, storedEventIds: [...storedEventIds], owed, answers, receiverViews }),
);

const finished = new Set(items.filter(({ sk }) => sk === "outcome").map(({ pk }) => pk));
const pending = items.filter(({ pk, data }) => data.task && !finished.has(pk)).map(({ data }) => data.task.kind);
console.log(
  `${items.length} items: ${[...new Set(items.map(({ pk, sk }) => `${pk.split("#")[0]}/${sk.split(/[#_\d]/)[0]}`))].sort().join(" ")}`,
);
console.log(`Tasks under way: ${[...new Set(pending)].sort().join(" ")}`);
console.log(`${messages.length} messages in flight, ${owed.length} deliveries owed, ${local.errors.length} errors`);
await local.system.close();
await stripe.close();
rmSync(directory, { recursive: true });
