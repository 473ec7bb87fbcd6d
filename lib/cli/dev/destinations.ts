// What `billhook dev` does with the config's destinations and mail, and how it says so.
import { dirname, resolve } from "node:path";
import { inspect } from "node:util";
import { createJiti } from "jiti";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import type { DestinationKind, EventHandler } from "../../billing/catalogue/destinations.ts";
import { ConfigError } from "../../billing/config/parse.ts";
import type { Outbox } from "../../console/outbox.ts";
import type { DeliveryContext } from "../../engine/ports.ts";
import { localTransports } from "../../local/destinations.ts";
import { printLine } from "./log.ts";

async function loadHandler(key: string, file: string): Promise<EventHandler> {
  const problem = `The handler of the destination "${key}", ${file},`;
  const { handler } = await createJiti(file, { fsCache: false })
    .import<{ handler?: unknown }>(file)
    .catch((cause) => {
      throw new ConfigError(`${problem} cannot be loaded: ${cause.message}`, { cause });
    });
  if (typeof handler !== "function") throw new ConfigError(`${problem} exports no function called handler.`);
  return handler as EventHandler;
}

function printThrown(lead: string, error: unknown): void {
  for (const line of `${lead} ${inspect(error)}`.split("\n")) printLine(line);
}

export async function devTransports(
  catalogue: Catalogue,
  configFile: string,
  outbox: Outbox,
): Promise<DeliveryContext["transports"]> {
  const handlers: Record<string, EventHandler> = {};
  for (const [key, { handler }] of Object.entries(catalogue.destinations)) {
    if (handler) handlers[key] = await loadHandler(key, resolve(dirname(configFile), handler));
  }
  if (Object.keys(handlers).length) {
    // Otherwise one forgotten await would end dev, and again at each start, when the delivery is retried.
    const report = (error: unknown): void =>
      printThrown("Nothing caught this, which on Lambda can fail an attempt:", error);
    process.on("uncaughtException", report).on("unhandledRejection", report);
  }
  return localTransports(catalogue, {
    handlers,
    onUnhandled: (key, { type, id }) => printLine(`only logged for ${key}: ${type} ${id}`),
    onThrown: (key, error) => printThrown(`${key} threw`, error),
    onMail(mail) {
      outbox.add(mail);
      printLine(`mail      ${mail.kind} for ${mail.customerId} is not sent. Read it under Mail in the console`);
    },
  });
}

const ROWS: Record<DestinationKind, (key: string, handler: string | undefined) => string[]> = {
  bus: (key) => ["Bus", `${key} is only logged: nothing reaches EventBridge or its rules`],
  function: (key, handler) => [
    "Function",
    handler ? `${key} runs ${handler} in this process` : `${key} is only logged: it names no handler`,
  ],
};

export function destinationRows({ destinations, notices }: Catalogue): string[][] {
  const rows = Object.entries(destinations).map(([key, { kind, handler }]) => ROWS[kind](key, handler));
  return notices?.email ? [...rows, ["Mail", "is shown in the console, and none is sent"]] : rows;
}
