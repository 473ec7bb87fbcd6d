// The permissions of a restricted key, for `stripe connect` and `doctor` to show.
import { blockedFeatures, FEATURE_PERMISSIONS } from "../../features/sync/permissions.ts";
import { aligned } from "../common/output.ts";

export const permissionTable = (): string[] =>
  aligned(Object.entries(FEATURE_PERMISSIONS).map(([feature, needed]) => ["", feature, needed.join(", ")]));

export const describeBlocked = (missing: readonly string[], billsOverage: boolean): string[] =>
  blockedFeatures(missing, billsOverage).map(([feature, lacking]) => `${feature}: ${lacking.join(", ")}`);
