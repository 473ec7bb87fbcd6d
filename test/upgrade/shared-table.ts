// The recorded table on DynamoDB Local, with five functions that each run either release's own code.
import { randomUUID } from "node:crypto";
import { BatchWriteItemCommand, CreateTableCommand, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { VirtualClock } from "billhook/testing";
import { features } from "../../lib/api/features.ts";
import { handleApi } from "../../lib/api/handle.ts";
import { CLIENT_OPTIONS } from "../../lib/aws/calls.ts";
import { dynamoClient } from "../../lib/aws/dynamo-client.ts";
import { DynamoStore } from "../../lib/aws/dynamo-store.ts";
import { messageOf } from "../../lib/aws/format.ts";
import { chunks } from "../../lib/billing/common/collections.ts";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { stripePort } from "../../lib/engine/stripe-client.ts";
import { fixedSecrets } from "../../lib/local/dev-secrets.ts";
import { deliver } from "../../lib/pipeline/delivery/deliver.ts";
import { ingest } from "../../lib/pipeline/ingest/ingest.ts";
import { projectIds } from "../../lib/pipeline/projector/project.ts";
import { sweep } from "../../lib/pipeline/sweeper/sweep.ts";
import { awsEnvironment, clientOptions } from "../cloud/harness/engines.ts";
import { recording } from "./expectations.ts";
import { loadRelease, readJsonFixture } from "./fixture.ts";
import { clientOf, receivers, SECRETS, stripeApi } from "./surroundings.ts";

const CODE = {
  old: await loadRelease(),
  new: { DynamoStore, parseConfig, stripePort, handleApi, ingest, projectIds, deliver, sweep, messageOf },
};

export type Release = keyof typeof CODE;

const FUNCTIONS = ["ingest", "api", "delivery", "projector", "sweeper"] as const;

type FunctionName = (typeof FUNCTIONS)[number];

async function loadTable(client: DynamoDBClient): Promise<string> {
  const TableName = randomUUID();
  const keys = (pk: string, sk: string) => [
    { AttributeName: pk, KeyType: "HASH" },
    { AttributeName: sk, KeyType: "RANGE" },
  ];
  await client.send(
    new CreateTableCommand({
      TableName,
      BillingMode: "PAY_PER_REQUEST",
      KeySchema: keys("pk", "sk"),
      AttributeDefinitions: ["pk", "sk", "xp", "xs"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
      GlobalSecondaryIndexes: [
        { IndexName: "lists", KeySchema: keys("xp", "xs"), Projection: { ProjectionType: "KEYS_ONLY" } },
      ],
    }),
  );
  const items = readJsonFixture("table.json").map((item) => ({ ...item, d: { B: Buffer.from(item.d.B, "base64") } }));
  for (const batch of chunks(items, 25)) {
    const puts = batch.map((Item) => ({ PutRequest: { Item } }));
    await client.send(new BatchWriteItemCommand({ RequestItems: { [TableName]: puts } }));
  }
  return TableName;
}

/** Work that a function fails is dropped, as into a dead-letter queue, so only the sweeper can bring it back. */
export async function sharedTable(dynamoDbUrl: string, first: Release) {
  const client = new DynamoDBClient({ ...CLIENT_OPTIONS, ...clientOptions(dynamoDbUrl) });
  const clients = { old: client, new: dynamoClient(awsEnvironment(dynamoDbUrl)) };
  const table = await loadTable(client);
  const clock = new VirtualClock(recording.recordedAt);
  const stripe = await stripeApi(recording.stripeAnswers, clock.now);
  const { accepted, transports } = receivers();
  const errors = [];
  const work: (() => Promise<unknown>)[] = [];
  const running = {};

  const invoke = (name: FunctionName, call) =>
    work.push(async () => call(running[name]).catch((error) => errors.push({ during: name, error: String(error) })));
  const project = (entryId: string) => invoke("projector", ({ code, context }) => code.projectIds(context, [entryId]));
  const send = (message: object) =>
    invoke("delivery", async ({ code, context }) => code.deliver(context, code.messageOf(JSON.stringify(message))));

  function coldStart(release: Release) {
    const code = CODE[release];
    const store = new code.DynamoStore(clients[release], table, clock);
    const write = store.write.bind(store);
    store.write = async (writes) => {
      await write(writes);
      for (const { item, ifVersion } of writes) if (item?.sk === "entry" && ifVersion === 0) project(item.data.id);
    };
    const secrets = fixedSecrets(SECRETS);
    const catalogue = code.parseConfig(recording.config);
    const context = {
      settings: { mode: "test", catalogue, destinations: [], allowLoopback: true, timeScale: 1 },
      store,
      queue: {
        send: async (messages) => messages.forEach(send),
        schedule: async (message) => void clock.at(message.dueAt, () => send(message)),
        wake: async (entryId, at) => void clock.at(at, () => project(entryId)),
      },
      secrets,
      clock,
      report: (report) => report.what === "error" && errors.push(report),
      stripe: code.stripePort(secrets, stripe.url),
      features: async () => features,
      transports,
    };
    return { code, context };
  }

  async function handle(request) {
    const { code, context } = running[request.path === "/webhooks/stripe" ? "ingest" : "api"];
    if (request.path !== "/webhooks/stripe") return code.handleApi(context, request);
    const { status, body } = await code.ingest(context, request.body, request.headers["stripe-signature"]);
    return { status, body: JSON.stringify(body) };
  }

  function replace(release: Release, names: readonly FunctionName[] = FUNCTIONS) {
    for (const name of names) running[name] = coldStart(release);
  }

  function sweepEachMinute() {
    clock.at(clock.now() + 60_000, () => {
      invoke("sweeper", ({ code, context }) => code.sweep(context));
      sweepEachMinute();
    });
  }

  async function settle() {
    while (work.length) await work.shift()();
  }

  replace(first);
  sweepEachMinute();
  recording.messages.forEach(send);
  const oldApi = coldStart("old");
  return {
    ...clientOf(handle, clock.now),
    /** An instance of the old API that is still answering. */
    oldApi: clientOf((request) => oldApi.code.handleApi(oldApi.context, request), clock.now),
    store: new DynamoStore(clients.new, table, clock),
    clock,
    accepted,
    errors,
    replace,
    advance: (ms: number) => clock.advance(ms, settle),
    async close() {
      client.destroy();
      await stripe.close();
    },
  };
}
