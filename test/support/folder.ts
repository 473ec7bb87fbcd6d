import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** It is removed with the test, after whatever was started later has been stopped. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "billhook-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
