import { type Singleton, singleton } from "../../engine/singletons.ts";

/** For each shard of the logs, the last entry that the sweeper found finished. */
export const sweepCursors: Singleton<Record<string, string>> = singleton("sweep", {});
