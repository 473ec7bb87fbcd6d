import { Command } from "commander";
import { type DevOptions, withDevOptions } from "./dev-options.ts";
import { addStripeCommands } from "./stripe/commands.ts";

export function createProgram(): Command {
  const program = new Command("billhook").description("Stripe webhooks in, billing state and signed domain events out");
  withDevOptions(program.command("dev"))
    .description("run the whole system on this machine")
    .action(async (options: DevOptions) => (await import("./dev.ts")).dev(options));
  addStripeCommands(program);
  return program;
}
