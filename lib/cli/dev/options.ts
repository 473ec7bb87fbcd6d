// The flags of `billhook dev`, apart from the system that it loads, so that other commands start quickly.

import { type Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_DATA } from "../common/data-directory.ts";

export const DEFAULT_PORT = 4242;

export interface DevOptions {
  port?: number;
  data?: string;
  config?: string;
  timeScale?: number;
  demo?: boolean;
  stripeStandIn?: boolean;
  demoIfBare?: boolean;
}

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return Number(text);
}

function parseTimeScale(text: string): number {
  if (!(Number(text) >= 1 && Number.isFinite(Number(text))))
    throw new InvalidArgumentError("Give a number of 1 or more.");
  return Number(text);
}

export const withDevOptions = (command: Command): Command =>
  command
    .option("--port <number>", `port on 127.0.0.1 (default: ${DEFAULT_PORT})`, parsePort)
    .option("--data <directory>", `where the data is kept (default: ${DEFAULT_DATA})`)
    .option("--config <file>", "the billing config (default: billing.config.ts or .json)")
    .option("--time-scale <number>", "divide retry delays by this", parseTimeScale)
    .option("--demo", "add an example receiver, and play a short billing history")
    .addOption(
      new Option("--stripe-stand-in", "sell through a stand-in for Stripe, starting with no data").conflicts([
        "data",
        "demo",
      ]),
    )
    .addOption(new Option("--demo-if-bare").hideHelp());
