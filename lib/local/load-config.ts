import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { createJiti } from "jiti";
import type { Catalogue } from "../billing/catalogue/catalogue.ts";
import { type BillingConfigSource, configFor, defineBilling, type Mode } from "../billing/catalogue/define.ts";
import { ConfigError, parseConfig } from "../billing/config/parse.ts";
import { CONFIG_FILES, configIn } from "./config-file.ts";

function read(file: string): BillingConfigSource {
  const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
  if (/\.json$/i.test(file)) return JSON.parse(text);
  // A config may import `defineBilling` from a package that is not installed beside it.
  const helper = { defineBilling };
  const virtualModules = { billhook: helper, "@guapocado/sdk": helper, "@guapocado/shared": helper };
  const exported = createJiti(file, { virtualModules, moduleCache: false, fsCache: false })(file);
  return exported.default ?? exported;
}

function explain({ message, code }: NodeJS.ErrnoException, file: string): string {
  if (code === "ERR_ENCODING_INVALID_ENCODED_DATA") return "The file is not UTF-8 text. Save it as UTF-8.";
  // Node 20 gives a JSON error's place only as an offset.
  return message.replace(/at position (\d+).*/, (_, offset) => {
    const lines = readFileSync(file, "utf8")
      .slice(0, Number(offset) + 1)
      .split("\n");
    return `on line ${lines.length}. JSON allows no comments or trailing commas; a .ts config does.`;
  });
}

/** Loads and validates a `.ts` or `.json` config: the one named, or else the one in the working directory. */
export function loadConfig(file: string | undefined, mode: Mode): Catalogue {
  const path = file ?? configIn(".");
  if (!path) throw new ConfigError(`There is no ${CONFIG_FILES.join(" or ")} here. Run "billhook init" to write one.`);
  if (!existsSync(path)) throw new ConfigError(`The config file ${path} does not exist.`);
  try {
    return parseConfig(configFor(read(resolve(path)), mode));
  } catch (cause) {
    throw new ConfigError(`${path}: ${explain(cause as Error, path)}`, { cause });
  }
}
