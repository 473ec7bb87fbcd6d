import { App } from "aws-cdk-lib";
import { ConfigError } from "../lib/billing/config/parse.ts";
import { Billhook, stackFromContext } from "../lib/stack/index.ts";

try {
  const { stack, props } = stackFromContext(new App());
  new Billhook(stack, "Billhook", props);
} catch (error) {
  if (!(error instanceof ConfigError)) throw error;
  console.error(error.message);
  process.exit(1);
}
