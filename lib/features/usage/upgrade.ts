import type { PeriodRecord } from "../../billing/usage/closing.ts";
import { meterKeysOf } from "../../billing/usage/terms.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf, startingWith } from "../../engine/store/keys.ts";
import { itemPage } from "../../engine/store/reading.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { customers } from "../../pipeline/records/records.ts";
import { meterKey, readMeterIn } from "./meters.ts";
import { periodList, putPeriod } from "./periods.ts";
import { needsClosing } from "./rewrite.ts";

const PERIODS_AT_ONCE = 50;

/** Lists a meter's periods of format 1 in the directory. */
export async function indexPeriods(commit: Commit, task: TaskOf<"indexPeriods">): Promise<void> {
  const { customerId, key, after } = task;
  const range = { pks: [refOf(customers.kind, customerId)], ...startingWith(periodList(key, true)), after };
  const { rows, next } = await itemPage<PeriodRecord>(commit.store, { ...range, limit: PERIODS_AT_ONCE });
  for (const { data, index } of rows) if (!index) commit.write(putPeriod(task, data));
  if (next !== undefined) commit.spawn({ ...task, after: next });
}

/** Format 1 set no timer for a period with overage, and listed no period in the directory. */
export async function rebuildMeters(commit: Commit, customerId: string): Promise<void> {
  const keys = meterKeysOf(commit.catalogue);
  const items = await commit.store.get(keys.map((key) => meterKey(customerId, key)));
  for (const key of keys.filter((_, n) => items[n])) {
    const [reading, periods] = await Promise.all([
      readMeterIn(commit, customerId, key),
      commit.store.query({ pk: refOf(customers.kind, customerId), ...startingWith(periodList(key, true)), limit: 1 }),
    ]);
    if (periods.length) commit.spawn({ kind: "indexPeriods", customerId, key });
    if (needsClosing(reading)) commit.spawn({ kind: "closePeriods", customerId, key });
  }
}
