// One of billhook's functions: a prebuilt bundle with its settings, and a role that can do nothing yet but log.
import { cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Duration, Stage } from "aws-cdk-lib";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import {
  Architecture,
  Code,
  Function as LambdaFunction,
  LoggingFormat,
  RecursiveLoop,
  Runtime,
  SystemLogLevel,
} from "aws-cdk-lib/aws-lambda";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { type FunctionName, SETTINGS_FILE, type ShippedSettings, type Variable } from "../aws/environment.ts";
import { fingerprint } from "../billing/common/digest.ts";
import { acknowledge } from "./acknowledge.ts";

/** The gateway waits 29 s. No timeout may come near the sweeper's `GRACE_MS`. */
export const SIZES: Record<FunctionName, { timeout: Duration; memorySize: number }> = {
  ingest: { timeout: Duration.seconds(25), memorySize: 512 },
  api: { timeout: Duration.seconds(28), memorySize: 512 },
  projector: { timeout: Duration.seconds(120), memorySize: 512 },
  delivery: { timeout: Duration.seconds(60), memorySize: 256 },
  sweeper: { timeout: Duration.seconds(120), memorySize: 512 },
};

const BUNDLES = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../../dist/lambdas" : "./lambdas", import.meta.url),
);

function codeOf(scope: Construct, name: FunctionName, settings: ShippedSettings): Code {
  const bundle = join(BUNDLES, name);
  if (!existsSync(bundle))
    throw new Error(`There is no bundle in ${bundle}. Run "npm run build" in billhook's folder.`);
  // The CDK remembers an asset by its path, so different settings need different folders.
  const folder = resolve((Stage.of(scope) as Stage).outdir, `billhook.${name}.${fingerprint(settings)}`);
  rmSync(folder, { recursive: true, force: true });
  cpSync(bundle, folder, { recursive: true });
  writeFileSync(join(folder, SETTINGS_FILE), JSON.stringify(settings));
  return Code.fromAsset(folder);
}

export interface BundledFunctionProps {
  name: FunctionName;
  settings: ShippedSettings;
  logGroup: ILogGroup;
  variables: Partial<Record<Variable, string>>;
}

export class BundledFunction extends Construct {
  readonly role: Role;
  readonly function: LambdaFunction;

  constructor(scope: Construct, id: string, { name, settings, logGroup, variables }: BundledFunctionProps) {
    super(scope, id);
    this.role = new Role(this, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    logGroup.grantWrite(this.role);
    this.function = new LambdaFunction(this, "Function", {
      description: `billhook ${name} (${settings.mode})`,
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code: codeOf(this, name, settings),
      handler: "index.handler",
      ...SIZES[name],
      role: this.role,
      environment: variables,
      logGroup,
      // This drops Lambda's own lines for each invocation, which would be most of the log's bill.
      loggingFormat: LoggingFormat.JSON,
      systemLogLevelV2: SystemLogLevel.WARN,
      // A wake that format 1 left in flight has been round every 15 minutes, which Lambda would take for a loop.
      ...(name === "projector" && { recursiveLoop: RecursiveLoop.ALLOW }),
    });
    acknowledge(this.function, "L1", "The bundles are built for Node 24 and tested on it.");
  }
}
