import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Takes something to undo once the work is over. */
export type Defer = (undo: () => unknown) => void;

export async function withCleanup<Result>(work: (defer: Defer) => Promise<Result>): Promise<Result> {
  const undos: (() => unknown)[] = [];
  try {
    return await work((undo) => undos.unshift(undo));
  } finally {
    for (const undo of undos) await undo();
  }
}

export function temporaryFolder(defer: Defer): string {
  const folder = mkdtempSync(join(tmpdir(), "billhook-bench-"));
  defer(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
