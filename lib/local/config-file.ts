import { existsSync } from "node:fs";
import { join } from "node:path";

/** In the order in which they are looked for. */
export const CONFIG_FILES = ["billing.config.ts", "billing.config.json"] as const;

export const configIn = (directory: string): string | undefined =>
  CONFIG_FILES.find((name) => existsSync(join(directory, name)));
