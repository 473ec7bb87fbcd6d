// Sends `usage.updated` for as long as a meter keeps moving, at most once in each interval.
import { fingerprint } from "../../billing/common/digest.ts";
import { SECOND_MS } from "../../billing/common/time.ts";
import { nextTime } from "../../billing/events/stamping.ts";
import { balanceOf } from "../../billing/usage/meter.ts";
import type { Commit } from "../../engine/commit.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { customers } from "../../pipeline/records/records.ts";
import { type MeterRecord, meterKey, readMeter, rewriteMeter } from "./meters.ts";

const INTERVAL_MS = 10 * SECOND_MS;

export async function announceUsage(commit: Commit, task: TaskOf<"announceUsage">): Promise<void> {
  const { customerId, key } = task;
  const customer = await commit.peek(customers, customerId);
  const stored = await getOne<MeterRecord>(commit.store, meterKey(customerId, key));
  const reading = readMeter(commit.catalogue, customer, key, stored, commit.now);
  const balance = balanceOf(reading.meter);
  const sent = fingerprint(balance);
  if (sent === task.sent) {
    // A spend that slips in makes this write fail, and the retry then announces it.
    const atRest = { meter: reading.meter, announcing: false, writtenAt: commit.now };
    for (const write of rewriteMeter(customerId, key, reading, atRest)) commit.write(write);
    return;
  }
  commit.emit({ type: "usage.updated", data: { customerId, key, balance } });
  commit.spawn({ ...task, sent }, nextTime(commit.now, [customer.clock]) + INTERVAL_MS);
}
