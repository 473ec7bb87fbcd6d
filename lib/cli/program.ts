import { Command, CommanderError } from "commander";
import { type DevOptions, withDevOptions } from "./dev-options.ts";
import { note } from "./output.ts";
import { addStripeCommands } from "./stripe/commands.ts";

export function createProgram(): Command {
  const program = new Command("billhook")
    .description("Stripe webhooks in, billing state and signed domain events out")
    .exitOverride();
  withDevOptions(program.command("dev"))
    .description("run the whole system on this machine")
    .action(async (options: DevOptions) => (await import("./dev.ts")).dev(options));
  addStripeCommands(program);
  return program;
}

/** Runs one command line. A command fails by throwing, or by setting `process.exitCode` after printing its result. */
export async function run(words: readonly string[]): Promise<void> {
  try {
    await createProgram().parseAsync(words, { from: "user" });
  } catch (error) {
    // Commander has printed its own.
    const isUsage = error instanceof CommanderError;
    if (!isUsage) note(...`billhook: ${error instanceof Error ? error.message : error}`.split("\n"));
    process.exitCode = isUsage ? error.exitCode : 1;
  }
}
