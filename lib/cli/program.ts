import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { PACKAGE_ROOT } from "../package-root.ts";
import { addAttentionCommands } from "./commands/attention.ts";
import { addAuditCommand } from "./commands/audit.ts";
import { remote } from "./commands/common.ts";
import { addCustomerCommands } from "./commands/customer.ts";
import { addDeliveryCommands } from "./commands/deliveries.ts";
import { addEventCommands } from "./commands/events.ts";
import { addExportCommand } from "./commands/export.ts";
import { addGrantCommands } from "./commands/grants.ts";
import { addKeyCommands } from "./commands/keys.ts";
import { addReceiverCommands } from "./commands/receivers.ts";
import { addReplayCommand } from "./commands/replay.ts";
import { withConnectionOptions } from "./common/connection.ts";
import { note } from "./common/output.ts";
import { stopSignal } from "./common/waiting.ts";
import type { ConsoleCommandOptions } from "./console.ts";
import { type DevOptions, parsePort, withDevOptions } from "./dev/options.ts";
import { init } from "./init/init.ts";
import type { ListenOptions } from "./listen.ts";
import { addPushCommand } from "./push/command.ts";
import { addStripeCommands } from "./stripe/commands.ts";

const CONSOLE_PORT = 4243;

export function createProgram(): Command {
  const program = new Command("billhook")
    .description("Stripe webhooks in, billing state and signed domain events out")
    .version(JSON.parse(readFileSync(new URL("package.json", PACKAGE_ROOT), "utf8")).version)
    .exitOverride();
  program.commandsGroup("Develop:");
  program
    .command("init [directory]")
    .description("write a billing config and a CDK app, overwriting nothing")
    .option("--json", "print JSON")
    .action((directory: string | undefined, options: { json?: boolean }) => init(directory ?? ".", options));
  withDevOptions(program.command("dev"))
    .description("run the whole system on this machine")
    .action(async (options: DevOptions) => (await import("./dev/dev.ts")).dev(options));
  remote<ListenOptions>(
    program
      .command("listen")
      .description("relay a test deployment's events, signed, to an app on this machine")
      .requiredOption("--to <url>", "the app's receiver, such as http://localhost:3000/api/billing/events")
      .option("--receiver <id>", "send what this receiver takes, with its id and signing secret")
      .option("--test", "changes nothing: a live deployment is always refused")
      .option("--dev", "changes nothing: it is accepted for scripts written for guap listen"),
    async (api, options) => (await import("./listen.ts")).listen(api, options, stopSignal()),
  );
  program.commandsGroup("Stripe:");
  addStripeCommands(program);
  addPushCommand(program);
  program.commandsGroup("Operate:");
  withConnectionOptions(program.command("console"))
    .description("serve the console on this machine")
    .option("--port <number>", "port on 127.0.0.1", parsePort, CONSOLE_PORT)
    .action(async (options: ConsoleCommandOptions) => (await import("./console.ts")).runConsole(options));
  addAttentionCommands(program);
  addCustomerCommands(program);
  addGrantCommands(program);
  addEventCommands(program);
  addDeliveryCommands(program);
  addReplayCommand(program);
  addReceiverCommands(program);
  addKeyCommands(program);
  addAuditCommand(program);
  addExportCommand(program);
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
