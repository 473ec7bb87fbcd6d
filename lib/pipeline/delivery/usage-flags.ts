// Whether any receiver takes `usage.updated`. Spends must learn of a new one at once, and DynamoDB serves one item only
// about 3,000 times a second, so the answer is copied to several items in the transaction that changes it.
import { shardOf, shardsOf } from "../../engine/store/keys.ts";
import type { Key, Put } from "../../engine/store/store.ts";

const FLAGS = "setting#usage-watched";

/** Its data is a boolean. It does not exist until the answer first changes. */
export const usageFlagKey = (customerId: string): Key => ({ pk: shardOf(FLAGS, customerId), sk: "record" });

export const putUsageFlags = (isWatched: boolean): Put[] =>
  shardsOf(FLAGS).map((pk) => ({ op: "put", item: { pk, sk: "record", version: 1, data: isWatched } }));
