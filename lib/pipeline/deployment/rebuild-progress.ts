// How far each rebuild has got.
import { readSingleton, type Singleton, singleton } from "../../engine/singletons.ts";
import type { ReadStore } from "../../engine/store/store.ts";

export const REBUILD_STATUSES = ["waiting", "running", "finished"] as const;

export interface RebuildProgress {
  name: string;
  status: (typeof REBUILD_STATUSES)[number];
  /** Records that it has been through, with all that followed from them. */
  done: number;
  /** Its tasks that failed. Each stands as a failed entry, which can be replayed. */
  failed: number;
}

/** In the order in which they run. A table that never needed a rebuild has none. */
export const rebuildProgress: Singleton<RebuildProgress[]> = singleton("rebuilds", []);

export const isRebuilding = async (store: ReadStore): Promise<boolean> =>
  (await readRebuilds(store)).some(({ status }) => status !== "finished");

export const readRebuilds = (store: ReadStore): Promise<RebuildProgress[]> => readSingleton(store, rebuildProgress);
