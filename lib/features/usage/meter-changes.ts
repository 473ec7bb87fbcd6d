// Changes that a commit makes to meters, beyond what follows from their terms.
import type { Meter, MeterAddress } from "../../billing/usage/meter.ts";
import type { Commit } from "../../engine/commit.ts";

export interface MeterChange extends MeterAddress {
  change: (draft: Meter) => void;
}

const changes = new WeakMap<Commit, MeterChange[]>();

export const meterChangesIn = (commit: Commit): MeterChange[] => changes.get(commit) ?? [];

/** Has the commit change this meter, and hold only if nothing was spent since `readMeterIn` read it. */
export function changeMeter(commit: Commit, address: MeterAddress, change: MeterChange["change"]): void {
  changes.set(commit, [...meterChangesIn(commit), { ...address, change }]);
}
