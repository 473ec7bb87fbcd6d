// DynamoDB Local and moto, each a process of its own.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { reservePort } from "../../support/ports.ts";
import type { Tools } from "./tools.ts";

// The SDK's notice about Node 20 is for whoever upgrades it.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

export const REGION = "us-east-1";
/** The account that moto plays. */
export const ACCOUNT = "123456789012";

const START_TIMEOUT_MS = 120_000;

export interface Engine {
  url: string;
  stop(): Promise<void>;
}

/** A child gets none of the developer's own AWS settings. */
export const CLEAN_ENVIRONMENT = { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true" };

export const clientOptions = (endpoint: string, accessKeyId = "local") => ({
  endpoint,
  region: REGION,
  credentials: { accessKeyId, secretAccessKey: "local" },
});

/** As Lambda would set it, but with every service at `endpoint`. */
export const awsEnvironment = (endpoint: string) => ({
  AWS_ENDPOINT_URL: endpoint,
  AWS_REGION: REGION,
  AWS_ACCESS_KEY_ID: "local",
  AWS_SECRET_ACCESS_KEY: "local",
});

/** Gives a way to end the child, which also ends with this process. */
export function owning(child: ChildProcess): () => Promise<void> {
  const kill = () => child.kill("SIGKILL");
  const ended = once(child, "exit").finally(() => process.off("exit", kill));
  process.setMaxListeners(process.getMaxListeners() + 1).on("exit", kill);
  return async () => {
    kill();
    await ended;
  };
}

async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(Boolean, () => false)
    .finally(() => socket.destroy());
}

async function launch(name: string, program: string, argumentsFor: (port: number) => string[]): Promise<Engine> {
  const port = await reservePort();
  // DynamoDB Local leaves a file in its working directory.
  const env = { ...CLEAN_ENVIRONMENT, DDB_LOCAL_TELEMETRY: "0" };
  const child = spawn(program, argumentsFor(port), { cwd: tmpdir(), env, stdio: ["ignore", "ignore", "pipe"] });
  const stop = owning(child);
  let output = "";
  child.stderr.on("data", (chunk) => {
    output = (output + chunk).slice(-2000);
  });
  for (const deadline = Date.now() + START_TIMEOUT_MS; !(await isListening(port)); await sleep(50)) {
    if (child.exitCode === null && Date.now() < deadline) continue;
    await stop();
    throw new Error(`${name} did not start. ${output}`);
  }
  return { url: `http://127.0.0.1:${port}`, stop };
}

/** Without a directory, the tables are kept in memory. */
export function startDynamoDb({ dynamoDbLocal }: Pick<Tools, "dynamoDbLocal">, directory?: string): Promise<Engine> {
  if (directory) mkdirSync(directory, { recursive: true, mode: 0o700 });
  return launch("DynamoDB Local", "java", (port) => [
    // A run is too short for the optimizing compiler to repay its time.
    ...["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"],
    `-Djava.library.path=${dynamoDbLocal}/DynamoDBLocal_lib`,
    ...["-jar", `${dynamoDbLocal}/DynamoDBLocal.jar`, "-port", `${port}`, "-sharedDb", "-disableTelemetry"],
    ...(directory ? ["-dbPath", resolve(directory)] : ["-inMemory"]),
  ]);
}

export const startMoto = ({ python }: Tools): Promise<Engine> =>
  launch("moto", python, (port) => ["-m", "moto.server", "-H", "127.0.0.1", "-p", `${port}`]);
