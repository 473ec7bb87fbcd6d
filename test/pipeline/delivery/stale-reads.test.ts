// A delivery worker reads what it can at half the price. Here such reads lag as far as a test chooses.
import { expect, test } from "vitest";
import type { Item } from "../../../lib/engine/store/store.ts";
import { projectIds } from "../../../lib/pipeline/projector/project.ts";
import { read } from "../../support/billhook.ts";
import { setUpDelivery } from "../../support/delivery.ts";

const nameOf = ({ pk, sk }) => `${pk} ${sk}`;

async function setUp() {
  const made = await setUpDelivery();
  const { store } = made.context;
  const get = store.get.bind(store);
  const write = store.write.bind(store);
  const lagging = { pattern: /^$/, items: new Map<string, Item | undefined>() };
  const consistentKeys: string[] = [];
  store.write = async (writes) => {
    for (const { item } of writes) {
      const isFirstUnseen = item && lagging.pattern.test(nameOf(item)) && !lagging.items.has(nameOf(item));
      if (isFirstUnseen) lagging.items.set(nameOf(item), (await get([item]))[0]);
    }
    return write(writes);
  };
  store.get = async (keys, { consistent = true } = {}) => {
    const items = await get(keys);
    const names = keys.map(nameOf);
    if (consistent) consistentKeys.push(...names);
    return names.map((name, n) => (!consistent && lagging.items.has(name) ? lagging.items.get(name) : items[n]));
  };
  return {
    ...made,
    consistentKeys,
    /** From now on, an eventually consistent read sees no write to these items. */
    lag: (pattern: RegExp) => Object.assign(lagging, { pattern }),
    async sendCustomer() {
      made.newCustomer();
      await made.billhook.send();
    },
  };
}

test("an ordinary delivery reads neither its event nor the receiver's health at the full price", async () => {
  const { register, sendCustomer, attempts, consistentKeys } = await setUp();
  await register();
  consistentKeys.length = 0;
  await sendCustomer();
  expect(attempts).toHaveLength(1);
  expect(consistentKeys.filter((name) => /health#| outcome$/.test(name))).toEqual([]);
});

test.each([/receivers/, / outcome$/])("an event is delivered at once though a read of %s lags", async (pattern) => {
  const { lag, register, sendCustomer, times } = await setUp();
  lag(pattern);
  await register();
  await sendCustomer();
  expect(times()).toEqual([0]);
});

test("a pause holds for the very next event", async () => {
  const { billhook, lag, register, sendCustomer, attempts, deliveries } = await setUp();
  const { id } = await register();
  lag(/receivers/);
  await billhook.api("POST", `/v1/webhook-endpoints/${id}/pause`);
  await sendCustomer();
  expect([attempts.length, (await deliveries("pending")).length]).toEqual([0, 1]);
});

test("an entry that is projected again is not delivered again", async () => {
  const { billhook, context, lag, register, sendCustomer, attempts } = await setUp();
  await register();
  lag(/^delivery#/);
  await sendCustomer();
  const [{ id }] = (await read(billhook, "/v1/events")).events;
  await billhook.skip(100);
  await projectIds(context, [id]);
  await billhook.skip(100);
  expect(attempts).toHaveLength(1);
});
