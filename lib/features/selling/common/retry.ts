import { retryDelay } from "../../../billing/selling/retries.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { TaskContext } from "../../../engine/handlers.ts";
import type { Task } from "../../../engine/tasks.ts";

const SHORTEST_PAUSE_MS = 250;

/** `since` is when the work was first owed. */
export function tryAgainLater(commit: Commit, { settings }: TaskContext, task: Task, since: number): void {
  const pause = Math.ceil(retryDelay(commit.now - since) / settings.timeScale);
  commit.setTimer(task, commit.now + Math.max(SHORTEST_PAUSE_MS, pause));
}
