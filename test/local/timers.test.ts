import { expect, onTestFinished, test, vi } from "vitest";
import { systemTimers } from "../../lib/local/timers.ts";
import { DAY } from "../support/billhook.ts";

test("a timer beyond the reach of setTimeout fires when it is due, and can be cancelled on the way", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const fired = [];
  const dueAt = Date.now() + 365 * DAY;
  systemTimers.at(dueAt, () => fired.push("kept"));
  const cancel = systemTimers.at(dueAt, () => fired.push("cancelled"));

  vi.advanceTimersByTime(365 * DAY - 1);
  expect(fired).toEqual([]);
  cancel();
  vi.advanceTimersByTime(10);

  expect(fired).toEqual(["kept"]);
});
