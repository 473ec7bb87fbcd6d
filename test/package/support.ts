import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll } from "vitest";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "billhook-package-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const inherited = Object.entries(process.env).filter(([name]) => !/^((AWS|STRIPE|BILLHOOK)_|NODE_ENV$)/.test(name));

export const env = {
  ...Object.fromEntries(inherited),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  AWS_EC2_METADATA_DISABLED: "true",
  NEXT_TELEMETRY_DISABLED: "1",
};

/** With no credentials to find, the CDK's command calls nothing. */
export const offlineEnv = (home: string) => ({
  PATH: process.env.PATH,
  HOME: home,
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_REGION: "us-east-1",
  CDK_DISABLE_CLI_TELEMETRY: "true",
  CDK_DISABLE_VERSION_CHECK: "1",
});

export async function run(cwd, [program, ...args], environment = env) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env: environment }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** The versions that the checkout is tested with. */
export const pinned = (...names) =>
  names.map((name) => `${name}@${JSON.parse(readFileSync(join(ROOT, "node_modules", name, "package.json"))).version}`);
