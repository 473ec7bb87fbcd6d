// Finds the deployment that a command is about: by its stack, by URL and key, or else a `billhook dev` running here.
import type { Command } from "commander";
import type { OutputName } from "../../aws/stack-outputs.ts";
import { type ApiClient, createClient } from "./api-client.ts";
import { findDev } from "./running-dev.ts";

export interface ConnectionOptions {
  stack?: string;
  region?: string;
  url?: string;
  key?: string;
  data?: string;
  json?: boolean;
}

export interface Connection extends ApiClient {
  /** The API's address, with no slash at the end. */
  url: string;
  /** Null unless the deployment was found by `--stack`. */
  outputs: Partial<Record<OutputName, string>> | null;
}

export const withConnectionOptions = (command: Command): Command =>
  command
    .optionsGroup("Deployment (with none of these, a billhook dev running in this folder):")
    .option("--stack <name>", "the CloudFormation stack, found with your AWS credentials")
    .option("--region <region>", "the stack's region (default: that of your AWS profile)")
    .option("--url <url>", "the API's address (default: BILLHOOK_URL)")
    .option(
      "--key <key>",
      "a server, support or read key (default: BILLHOOK_SERVER_KEY, else the stack's or dev's own)",
    )
    .option("--data <directory>", "the data directory of a running billhook dev")
    .optionsGroup("Options:")
    .option("--json", "print JSON");

function checkedUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  const isLoopback = url?.protocol === "http:" && ["127.0.0.1", "localhost", "[::1]"].includes(url.hostname);
  if (!url || !(url.protocol === "https:" || isLoopback)) {
    throw new Error("The API's URL must start with https://, or with http:// on loopback, since it is sent the key.");
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}

function connection(address: string, key: string | undefined, outputs: Connection["outputs"] = null): Connection {
  const url = checkedUrl(address);
  if (!key) throw new Error(`There is no server key for ${url}. Set BILLHOOK_SERVER_KEY, or give --key.`);
  // Left to `fetch`, the error would print the key.
  if (!/^[!-~]+$/.test(key)) throw new Error("The server key has characters that no key has. Copy it again.");
  return { url, ...createClient(url, key), outputs };
}

export async function connect(options: ConnectionOptions): Promise<Connection> {
  const { stack, region, data } = options;
  if ([stack, options.url, data].filter((given) => given !== undefined).length > 1) {
    throw new Error("Give only one of --stack, --url and --data.");
  }
  if (region !== undefined && stack === undefined) throw new Error("--region goes with --stack.");
  const key = options.key ?? (process.env.BILLHOOK_SERVER_KEY?.trim() || undefined);
  if (stack !== undefined) {
    const { readOutputs, readServerKey } = await import("./find-stack.ts");
    const outputs = await readOutputs(stack, region);
    return connection(outputs.ApiUrl, key ?? (await readServerKey(outputs.ServerKeySecretArn, region)), outputs);
  }
  const url = options.url ?? (data === undefined ? process.env.BILLHOOK_URL || undefined : undefined);
  if (url !== undefined) return connection(url, key);
  const dev = findDev(data);
  if (dev) return connection(dev.url, options.key ?? dev.serverKey ?? key);
  throw new Error(
    `No billhook dev is running ${data === undefined ? "in this folder" : `on ${data}`}. Start one, or name a deployment with --stack, or with --url and --key.`,
  );
}
