import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { createJiti } from "jiti";
import type { Catalogue } from "../billing/catalogue.ts";
import { defineBilling } from "../billing/config.ts";
import { ConfigError, parseConfig } from "../billing/parse-config.ts";

const DEFAULT_FILES = ["billing.config.ts", "billing.config.json"];

function read(file: string): unknown {
  if (/\.json$/i.test(file)) return JSON.parse(new TextDecoder().decode(readFileSync(file)));
  // A config may import `defineBilling` from a package that is not installed beside it.
  const helper = { defineBilling };
  const virtualModules = { billhook: helper, "@guapocado/sdk": helper, "@guapocado/shared": helper };
  const exported = createJiti(file, { virtualModules, moduleCache: false, fsCache: false })(file);
  return exported.default ?? exported;
}

/** Loads and validates a `.ts` or `.json` config: the one named, or else the one in the working directory. */
export function loadConfig(file?: string): Catalogue {
  const path = file ?? DEFAULT_FILES.find((name) => existsSync(name));
  if (!path) throw new ConfigError(`There is no ${DEFAULT_FILES.join(" or ")} here. Run "billhook init" to write one.`);
  if (!existsSync(path)) throw new ConfigError(`The config file ${path} does not exist.`);
  try {
    return parseConfig(read(resolve(path)));
  } catch (cause) {
    throw new ConfigError(`${path}: ${(cause as Error).message}`, { cause });
  }
}
