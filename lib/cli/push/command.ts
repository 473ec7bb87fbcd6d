import type { Command } from "commander";
import { withConnectionOptions } from "../common/connection.ts";

export function addPushCommand(program: Command): void {
  withConnectionOptions(program.command("push"))
    .description("make Stripe's products and prices match the config")
    .option("--config <file>", "the config (default: the one in this folder)")
    .option("--dry-run", "show the difference, and change nothing")
    .option("--keep-old", "archive nothing, so that the config now deployed goes on selling until the next deploy")
    .option("--yes", "do not ask first")
    .addHelpText(
      "after",
      `
STRIPE_API_KEY is a key that may write Products and Prices. It is asked for if unset, and is not stored.
push needs no deployment. If you name one, it refuses a key of the other mode.`,
    )
    .action(async (options) => (await import("./push.ts")).push(options));
}
