import { createGuapLocal, createMemoryGuapStore, guapStoreSuite } from "billhook/sdk";
import { expect, test } from "vitest";
import { testOnStore } from "./on-store.ts";

testOnStore(createMemoryGuapStore);

test("the suite catches a putIf that reads and then writes", async () => {
  const store = createMemoryGuapStore();
  store.putIf = async (key, expected, record) => {
    if (((await store.get(key))?.version ?? null) !== expected) return false;
    await store.put(key, record);
    return true;
  };
  const results = await Promise.allSettled(guapStoreSuite.map(({ run }) => run(store)));
  expect(guapStoreSuite.filter((_, n) => results[n].status === "rejected").map(({ name }) => name)).toEqual([
    "lets one of many create a record",
    "lets one of many replace a record",
  ]);
});

test("it forgets old records that may expire, and no others", async () => {
  const store = createMemoryGuapStore();
  const record = { value: "", version: "1" };
  await store.put("lasting", record);
  for (let n = 0; n <= 200_000; n++) await store.put(String(n), record, 60);
  expect(await Promise.all(["lasting", "0", "100000"].map(store.get))).toEqual([record, null, record]);
});

test("a store that cannot claim is refused", () => {
  const { get, put } = createMemoryGuapStore();
  expect(() => createGuapLocal({ apiKey: "k", apiUrl: "http://127.0.0.1", store: { get, put } })).toThrow("putIf");
});
