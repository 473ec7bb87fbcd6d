import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const DEFAULT_DATA = ".billhook";
export const DEMO_DATA = ".billhook/demo";
export const STAND_IN_DATA = ".billhook/stand-in";

/** It will hold secrets, so git is told to ignore it, unless it is a folder of the user's that may hold other things. */
export function makeDataDirectory(directory: string): void {
  const isNew = mkdirSync(directory, { recursive: true, mode: 0o700 }) !== undefined;
  const ignore = join(directory, ".gitignore");
  if ((isNew || directory === DEFAULT_DATA) && !existsSync(ignore)) writeFileSync(ignore, "*\n");
}
