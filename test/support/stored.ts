import type { TestBillhook } from "billhook/testing";
import { keyOfWrite } from "../../lib/engine/store/store.ts";

/** Follows every write from now on, and gives a way to read what those items hold at present. */
export function watchStore(billhook: TestBillhook) {
  const { store } = billhook.system.context;
  const keys = new Map();
  const write = store.write.bind(store);
  store.write = (writes) => {
    for (const { pk, sk } of writes.map(keyOfWrite)) keys.set(JSON.stringify([pk, sk]), { pk, sk });
    return write(writes);
  };
  return async () => (await store.get([...keys.values()])).filter((item) => item !== undefined);
}
