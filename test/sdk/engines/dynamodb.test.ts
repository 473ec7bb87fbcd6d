import { DynamoDB, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { createDynamoDbGuapStore } from "billhook/sdk";
import { beforeAll, expect, test } from "vitest";
import { clientOptions, startDynamoDb } from "../../cloud/harness/engines.ts";
import { findDynamoDbLocal } from "../../cloud/harness/tools.ts";
import { testOnStore } from "../on-store.ts";

process.env.AWS_EC2_METADATA_DISABLED = "true";

const record = { value: "kept", version: "1" };
let url: string;
let client: DynamoDB;
let tables = 0;

beforeAll(async () => {
  const engine = await startDynamoDb({ dynamoDbLocal: findDynamoDbLocal() });
  url = engine.url;
  client = new DynamoDB(clientOptions(url));
  return engine.stop;
});

async function newTable() {
  const table = `store-${tables++}`;
  await client.createTable({
    TableName: table,
    BillingMode: "PAY_PER_REQUEST",
    KeySchema: [{ AttributeName: "pk", KeyType: "HASH" }],
    AttributeDefinitions: [{ AttributeName: "pk", AttributeType: "S" }],
  });
  return table;
}

testOnStore(async () => createDynamoDbGuapStore({ client, table: await newTable() }));

test("a write that the AWS SDK repeats does not lose to itself", async () => {
  const putItem = (input) => client.putItem(input).then(() => client.putItem(input));
  const repeating = { getItem: (input) => client.getItem(input), putItem };
  const store = createDynamoDbGuapStore({ client: repeating, table: await newTable() });
  expect(await store.putIf("a", null, record)).toBe(true);
  expect(await store.putIf("a", "1", { ...record, version: "2" })).toBe(true);
});

test("only a record that may expire has a time to live, in epoch seconds", async () => {
  const table = await newTable();
  const store = createDynamoDbGuapStore({ client, table });
  const expiry = async () => (await client.scan({ TableName: table })).Items[0].expiresAt?.N;
  const before = Date.now() / 1000;
  await store.put("a", record, 3600);
  const written = Number(await expiry()) - 3600;
  expect(written >= before && written <= Date.now() / 1000 + 1).toBe(true);
  await store.put("a", record);
  expect(await expiry()).toBeUndefined();
});

test("a missing table is an error and not a lost race, and the wrong kind of client is named", async () => {
  await expect(createDynamoDbGuapStore({ client, table: "missing" }).putIf("a", null, record)).rejects.toThrow();
  const bare = new DynamoDBClient(clientOptions(url));
  expect(() => createDynamoDbGuapStore({ client: bare, table: "any" })).toThrow("new DynamoDB()");
});
