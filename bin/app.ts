import { App } from "aws-cdk-lib";
import { ConfigError } from "../lib/billing/parse-config.ts";
import { addAppStack } from "../lib/stack/app-stack.ts";

try {
  addAppStack(new App());
} catch (error) {
  if (!(error instanceof ConfigError)) throw error;
  console.error(error.message);
  process.exit(1);
}
