import { features } from "../../../lib/api/features.ts";
import { entryIdOf, outcomeKey, putTask } from "../../../lib/engine/ledger.ts";
import { getOne } from "../../../lib/engine/store/reading.ts";
import { setUpDelivery } from "../../support/delivery.ts";

/** A system whose features a test can add to, as a later release would. */
export async function setUpProjector() {
  const made = await setUpDelivery();
  const { billhook, context } = made;
  return {
    ...made,
    release({ tasks = {}, rebuilds = [], observers = [] }) {
      const extended = {
        ...features,
        tasks: { ...features.tasks, ...tasks },
        rebuilds: [...features.rebuilds, ...rebuilds],
        afterCustomersSettle: [...features.afterCustomersSettle, ...observers],
      };
      billhook.system.context.features = async () => extended;
    },
    /** Gives the entry's id. */
    async addTask(task: object, inMs = 0) {
      const put = putTask(task, billhook.clock.now() + inMs);
      await context.store.write([put]);
      return entryIdOf(put.item);
    },
    outcomeOf: async (id: string) => (await getOne(billhook.system.context.store, outcomeKey(id)))?.data,
  };
}
