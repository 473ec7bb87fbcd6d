// Sends `usage.updated` for as long as a meter keeps moving, at most once in each interval.
import { fingerprint } from "../../billing/digest.ts";
import { balanceOf } from "../../billing/meter.ts";
import { nextTime } from "../../billing/stamping.ts";
import { SECOND_MS } from "../../billing/time.ts";
import type { Unit } from "../projection/unit.ts";
import { getOne } from "../table/reading.ts";
import { customers } from "../table/records.ts";
import type { TaskOf } from "../table/tasks.ts";
import { type MeterRecord, meterKey, readMeter, rewriteMeter } from "./meters.ts";

const INTERVAL_MS = 10 * SECOND_MS;

export async function announceUsage(unit: Unit, task: TaskOf<"announceUsage">): Promise<void> {
  const { customerId, key } = task;
  const customer = await unit.peek(customers, customerId);
  const stored = await getOne<MeterRecord>(unit.store, meterKey(customerId, key));
  const reading = readMeter(unit.catalogue, customer, key, stored, unit.now);
  const balance = balanceOf(reading.meter);
  const sent = fingerprint(balance);
  if (sent === task.sent) {
    // A spend that slips in makes this write fail, and the retry then announces it.
    const atRest = { meter: reading.meter, announcing: false, writtenAt: unit.now };
    for (const write of rewriteMeter(customerId, key, reading, atRest)) unit.write(write);
    return;
  }
  unit.emit({ type: "usage.updated", data: { customerId, key, balance } });
  unit.spawn({ ...task, sent }, nextTime(unit.now, [customer.clock]) + INTERVAL_MS);
}
