// The context of every function but ingest.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Context, Queue, Settings } from "../engine/ports.ts";
import { SETTINGS_FILE, type ShippedSettings } from "./environment.ts";
import { basicPorts } from "./runtime.ts";

/** The construct sets neither of the two variables read here: they are for running the bundles locally. */
function readSettings(): Settings {
  const { LAMBDA_TASK_ROOT = ".", BILLHOOK_ALLOW_LOOPBACK, BILLHOOK_TIME_SCALE = "1" } = process.env;
  const shipped: ShippedSettings = JSON.parse(readFileSync(join(LAMBDA_TASK_ROOT, SETTINGS_FILE), "utf8"));
  return { ...shipped, allowLoopback: BILLHOOK_ALLOW_LOOPBACK === "true", timeScale: Number(BILLHOOK_TIME_SCALE) };
}

export function createContext(queueFor: (settings: Settings) => Queue): Context {
  const settings = readSettings();
  return { ...basicPorts, settings, queue: queueFor(settings) };
}
