import { createPostgresGuapStore } from "billhook/sdk";
import pg from "pg";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { testOnStore } from "../on-store.ts";
import { startPostgres } from "./postgres.ts";

const record = { value: "kept", version: "1" };
let connection: pg.PoolConfig;
let client: pg.Pool;
let tables = 0;

beforeAll(async () => {
  const server = await startPostgres();
  connection = server.connection;
  client = new pg.Pool(connection);
  return () => client.end().finally(server.stop);
});

testOnStore(() => createPostgresGuapStore({ client, table: `public.Store_${tables++}` }));

test("processes that start together create one table with one expiry index", async () => {
  await Promise.all(Array.from({ length: 10 }, () => createPostgresGuapStore({ client }).put("a", record)));
  const { rows } = await client.query("SELECT indexname FROM pg_indexes WHERE tablename = 'billhook_store'");
  expect(rows).toHaveLength(2);
});

test("a role that may not create tables uses one that exists", async () => {
  await createPostgresGuapStore({ client, table: "granted" }).put("a", record);
  await client.query("CREATE ROLE app; GRANT SELECT, INSERT, UPDATE, DELETE ON granted TO app");
  const limited = new pg.Pool({ ...connection, options: "-c role=app" });
  onTestFinished(() => limited.end());
  expect(await createPostgresGuapStore({ client: limited, table: "granted" }).putIf("a", "1", record)).toBe(true);
  await expect(createPostgresGuapStore({ client: limited, table: "missing" }).get("a")).rejects.toThrow("permission");
});

test("expired records are deleted as others are written", async () => {
  const store = createPostgresGuapStore({ client, table: "pruned" });
  await store.put("expired", record, -1);
  await store.put("lasting", record, -1);
  await store.put("lasting", record);
  await store.put("fresh", record, 3600);
  for (let n = 0; n < 100; n++) await store.put("other", record);
  expect(await Promise.all(["expired", "lasting", "fresh"].map(store.get))).toEqual([null, record, record]);
});

test("a table's name cannot hold SQL", () => {
  expect(() => createPostgresGuapStore({ client, table: 'a"; DROP TABLE b' })).toThrow("table must be");
});
