// A running `billhook dev` leaves a note in its data directory, so that other commands find it with no flags.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FORMAT_VERSION } from "../../engine/store/format.ts";
import { DEFAULT_DATA, DEMO_DATA, STAND_IN_DATA } from "./data-directory.ts";

export interface RunningDev {
  url: string;
  /** Absent when it came from the environment, since that one is never written down. */
  serverKey?: string | undefined;
}

const noteIn = (directory: string): string => join(directory, "running.json");

/** Gives the function that takes the note away again. */
export function announceDev(directory: string, dev: RunningDev): () => void {
  const note = JSON.stringify({ format: FORMAT_VERSION, pid: process.pid, ...dev });
  writeFileSync(noteIn(directory), note, { mode: 0o600 });
  return () => rmSync(noteIn(directory), { force: true });
}

function isRunning(pid: number): boolean {
  try {
    // Signal 0 is not sent. It only asks whether the process exists.
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export function findDev(directory: string | undefined): RunningDev | undefined {
  return (directory === undefined ? [DEFAULT_DATA, DEMO_DATA, STAND_IN_DATA] : [directory])
    .map(noteIn)
    .filter((file) => existsSync(file))
    .map((file): RunningDev & { pid: number } => JSON.parse(readFileSync(file, "utf8") || "{}"))
    .find(({ pid }) => isRunning(pid));
}
