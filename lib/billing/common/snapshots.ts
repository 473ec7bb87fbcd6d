import { isDeepStrictEqual } from "node:util";

/** A stored snapshot from an earlier release, with the fields that it lacks taken from the present one. */
export const withNewFields = <Snapshot extends object>(stored: Snapshot, present: Snapshot): Snapshot => ({
  ...present,
  ...stored,
});

/** A snapshot that only gains fields has not changed. */
export const hasChanged = <Snapshot extends object>(stored: Snapshot | null, present: Snapshot): boolean =>
  stored === null || !isDeepStrictEqual(withNewFields(stored, present), present);
