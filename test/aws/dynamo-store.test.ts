import { describe, expect, test } from "vitest";
import { dynamoClient } from "../../lib/aws/dynamo-client.ts";
import { DynamoStore } from "../../lib/aws/dynamo-store.ts";
import { BusyError } from "../../lib/engine/refusals.ts";
import { ConflictError, UnavailableError } from "../../lib/engine/store/errors.ts";
import { FORMAT_VERSION } from "../../lib/engine/store/format.ts";
import { pack } from "../../lib/engine/store/packing.ts";
import { BROKEN, LOST, NOW, ok, refusal, scriptedAws } from "./scripted-aws.ts";

async function setUp(...answers) {
  const { environment, clock, requests } = await scriptedAws(...answers);
  return { store: new DynamoStore(dynamoClient(environment), "T", clock), requests, clock };
}

const key = (sk: string) => ({ pk: "p", sk });
const storedKey = (sk: string) => ({ pk: { S: "p" }, sk: { S: sk } });
const stored = (sk: string, format = FORMAT_VERSION) => ({
  ...storedKey(sk),
  f: { N: `${format}` },
  v: { N: "1" },
  d: { B: Buffer.from(pack(sk)).toString("base64") },
});
const put = (sk: string) => ({ op: "put", item: { ...key(sk), version: 1, data: sk }, ifVersion: 0 }) as const;
const add = {
  op: "add",
  key: key("a"),
  entry: { id: "i", text: "t" },
  amount: 1,
  ifVersion: 1,
  maxCount: 9,
  maxStart: 9,
} as const;
const cancelled = (...codes: string[]) =>
  refusal("TransactionCanceledException", { CancellationReasons: codes.map((Code) => ({ Code })) });

const THROTTLED = ["ThrottlingException", "ProvisionedThroughputExceededException", "RequestLimitExceeded"];

test("an item is stored in the layout that existing tables hold", async () => {
  const { store, requests } = await setUp(ok());
  const item = { ...put("a").item, count: 3, index: { pk: "list", sk: "1" }, expiresAt: 9 };
  await store.write([{ op: "put", item }]);
  const Item = { ...stored("a"), n: { N: "3" }, xp: { S: "list" }, xs: { S: "1" }, t: { N: "9" } };
  expect(requests).toEqual([{ operation: "PutItem", TableName: "T", Item }]);
});

test.each(THROTTLED)("a put outlasts %s, and an add is refused at once", async (type) => {
  const { store, requests } = await setUp(refusal(type), refusal(type), ok());
  await expect(store.add(add)).rejects.toThrow(BusyError);
  await store.write([put("a")]);
  expect(requests).toHaveLength(3);
});

describe.each([
  ["put", (store) => store.write([put("a")])],
  ["add", (store) => store.add(add)],
])("a lone %s", (_, write) => {
  test("outlasts a transaction, which is not a failed condition", async () => {
    const met = refusal("TransactionConflictException");
    const { store, requests } = await setUp(met, met, ok({ Attributes: stored("a") }));
    await write(store);
    expect(requests).toHaveLength(3);
  });

  test("is unavailable, not in conflict, when transactions never leave it alone", async () => {
    const { store } = await setUp(refusal("TransactionConflictException"));
    await expect(write(store)).rejects.toThrow(UnavailableError);
  });

  test.each([LOST, BROKEN])("is not repeated when its outcome is unknown", async (answer) => {
    const { store, requests } = await setUp(answer, ok());
    await expect(write(store)).rejects.toThrow(UnavailableError);
    expect(requests).toHaveLength(1);
  });
});

describe("a transaction", () => {
  const both = [put("a"), put("b")];

  test("is repeated under one token until its outcome is known", async () => {
    const { store, requests } = await setUp(LOST, BROKEN, cancelled("None", "ThrottlingError"), ok());
    await store.write(both);
    expect(requests).toHaveLength(4);
    expect(new Set(requests.map(({ ClientRequestToken }) => ClientRequestToken))).toEqual(
      new Set([expect.any(String)]),
    );
  });

  test("that is in progress is tried again after five seconds", async () => {
    const { store, clock } = await setUp(refusal("TransactionInProgressException"));
    await expect(store.write(both)).rejects.toThrow(UnavailableError);
    expect(clock.now() - NOW).toBeGreaterThan(5000);
  });

  test.each(["ConditionalCheckFailed", "TransactionConflict"])("cancelled by %s is a conflict", async (code) => {
    const { store } = await setUp(cancelled("None", code));
    await expect(store.write(both)).rejects.toThrow(ConflictError);
  });

  test("that may have landed is never called a conflict", async () => {
    const { store } = await setUp(LOST, cancelled("ConditionalCheckFailed", "None"));
    await expect(store.write(both)).rejects.toThrow(UnavailableError);
  });
});

describe("reading", () => {
  test("a lone key is one consistent GetItem, repeated through an outage", async () => {
    const { store, requests } = await setUp(LOST, BROKEN, ok({ Item: stored("a") }));
    expect(await store.get([key("a"), key("a")])).toEqual([put("a").item, put("a").item]);
    expect(requests).toMatchObject(Array(3).fill({ operation: "GetItem", ConsistentRead: true }));
  });

  const unprocessed = (...sks: string[]) => ({ T: { Keys: sks.map(storedKey) } });

  test("keys that a batch left unprocessed are read, not taken for absent", async () => {
    const { store, requests } = await setUp(
      ok({ Responses: { T: [stored("b")] }, UnprocessedKeys: unprocessed("a", "c") }),
      ok({ Responses: { T: [stored("c"), stored("a")] } }),
    );
    expect((await store.get(["a", "b", "c"].map(key))).map((item) => item?.data)).toEqual(["a", "b", "c"]);
    expect(requests.map(({ RequestItems }) => RequestItems.T.ConsistentRead)).toEqual([true, true]);
  });

  test("a batch that makes no progress is an outage", async () => {
    const { store } = await setUp(ok({ UnprocessedKeys: unprocessed("a", "b") }));
    await expect(store.get([key("a"), key("b")])).rejects.toThrow(UnavailableError);
  });

  test("a consistent query goes on past an empty page", async () => {
    const { store, requests } = await setUp(ok({ LastEvaluatedKey: storedKey("a") }), ok({ Items: [stored("b")] }));
    expect(await store.query({ pk: "p", limit: 5 })).toEqual([put("b").item]);
    expect(requests[1]).toMatchObject({ ConsistentRead: true, ExclusiveStartKey: storedKey("a") });
  });

  test("an item of a newer format is refused by name", async () => {
    const { store } = await setUp(ok({ Item: stored("a", FORMAT_VERSION + 1) }));
    await expect(store.get([key("a")])).rejects.toThrow(/newer billhook \(format 3\)/);
  });
});

test.each(["AccessDeniedException", "ResourceNotFoundException"])(
  "%s is an outage that names itself and quotes nothing",
  async (type) => {
    const { store, requests } = await setUp(refusal(type, { message: "about jo@example.com" }));
    const error = await store.write([put("a")]).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UnavailableError);
    expect([error.message, error.cause, requests.length]).toEqual([`DynamoDB PutItem failed (${type})`, undefined, 1]);
  },
);
