// `billhook dev`: the whole system on this machine.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { KEY_HEADER, WEBHOOK_PATH } from "../../api/http/route.ts";
import { digest } from "../../billing/common/digest.ts";
import { Outbox } from "../../console/outbox.ts";
import { consoleLink, createConsole, isForConsole } from "../../console/server.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { configIn } from "../../local/config-file.ts";
import { devSecrets, fixedSecrets, type KeptSecrets } from "../../local/dev-secrets.ts";
import { loadConfig } from "../../local/load-config.ts";
import type { Handler } from "../../local/server.ts";
import { type System, startSystem } from "../../local/system.ts";
import { receivers } from "../../pipeline/delivery/receivers.ts";
import { DEFAULT_DATA, DEMO_DATA, makeDataDirectory, STAND_IN_DATA } from "../common/data-directory.ts";
import { aligned, print } from "../common/output.ts";
import { announceDev } from "../common/running-dev.ts";
import { serveOnPort } from "../common/serving.ts";
import { stopSignal } from "../common/waiting.ts";
import { STARTER_CONFIG } from "../init/init.ts";
import { createDemo } from "./demo.ts";
import { destinationRows, devTransports } from "./destinations.ts";
import { printReport } from "./log.ts";
import { DEFAULT_PORT, type DevOptions } from "./options.ts";
import { STAND_IN_ROWS, startStandIn } from "./stand-in.ts";

/** An app that the config declares never registers, so this is where its developer learns the signing secret. */
async function declaredRows({ context }: System): Promise<string[][]> {
  return (await readSingleton(context.store, receivers))
    .filter(({ declared, kind }) => declared && kind === "http")
    .flatMap(({ id, address, signingSecrets }) => [
      ["Receiver", `${address} is ${id}`],
      ["", `signed with ${signingSecrets[0]}`],
    ]);
}

function stripeRows(url: string, { webhookSecret }: Partial<KeptSecrets>): string[][] {
  const hint = "(for stripe listen, set STRIPE_WEBHOOK_SECRET to the one it prints)";
  return [
    ["Stripe", `stripe listen --forward-to ${url}${WEBHOOK_PATH}`],
    ["Signing secret", webhookSecret ? `${webhookSecret} ${hint}` : "from STRIPE_WEBHOOK_SECRET"],
  ];
}

/** So that `dev` runs in an empty folder. */
function writeStarterConfig(directory: string): string {
  const file = join(directory, "starter.config.ts");
  writeFileSync(file, STARTER_CONFIG);
  return file;
}

function withConsole(handle: Handler, serverKey: string, token: string, outbox: Outbox): Handler {
  const forward: Handler = (request) => handle({ ...request, headers: { [KEY_HEADER]: serverKey } });
  const page = createConsole({ forward, token, outbox, about: { deployment: "billhook dev", mode: "test" } });
  return (request) => (isForConsole(request) ? page : handle)(request);
}

/** Where the data is kept, unless --data says. */
function defaultDirectory({ stripeStandIn, demo }: DevOptions): string {
  if (stripeStandIn) return STAND_IN_DATA;
  return demo ? DEMO_DATA : DEFAULT_DATA;
}

export async function dev({ demoIfBare, ...options }: DevOptions): Promise<void> {
  const { port = DEFAULT_PORT, timeScale = 1, demo: playsDemo = demoIfBare && !Object.keys(options).length } = options;
  const directory = options.data ?? defaultDirectory({ ...options, demo: playsDemo === true });
  makeDataDirectory(directory);
  const config = options.config ?? configIn(".");
  const configFile = config ?? writeStarterConfig(directory);
  const catalogue = loadConfig(configFile, "test");
  const outbox = new Outbox();
  const secrets = devSecrets(directory, process.env);
  const transports = await devTransports(catalogue, configFile, outbox);
  const standIn = options.stripeStandIn ? await startStandIn(catalogue) : undefined;
  const system = await startSystem({
    directory,
    catalogue,
    timeScale,
    secrets: fixedSecrets(standIn ? { ...secrets, stripeApiKey: standIn.apiKey } : secrets),
    report: printReport,
    transports,
    stripeApiUrl: standIn?.url ?? process.env.BILLHOOK_STRIPE_API_URL,
  });
  try {
    standIn?.sendWebhooksTo(system, secrets.webhookSecrets[0] as string);
    const demo = playsDemo ? createDemo(system, secrets) : undefined;
    // Derived, so that an open console outlives a restart.
    const token = digest(`console ${secrets.serverKey}`, 32);
    const declared = await declaredRows(system);
    const server = await serveOnPort(
      withConsole(demo?.handle ?? system.handle, secrets.serverKey, token, outbox),
      port,
    );
    const stopped = once(stopSignal(), "abort");
    const withdraw = announceDev(directory, { url: server.url, serverKey: secrets.generated.serverKey });
    const rows = aligned([
      ["Config", config ?? 'a starter, since there is none here. "billhook init" writes it for you to edit'],
      ["API", server.url],
      ["Console", consoleLink(server.url, token)],
      ...(standIn ? STAND_IN_ROWS : stripeRows(server.url, secrets.generated)),
      ["Server key", secrets.generated.serverKey ?? "from BILLHOOK_SERVER_KEY"],
      ...declared,
      ...destinationRows(catalogue),
    ]);
    print(`billhook is running in test mode, with its data in ${directory}`, ...rows.map((row) => `  ${row}`), "");
    await demo?.play(server.url);
    await stopped;
    withdraw();
    await server.close();
  } finally {
    await standIn?.close();
    await system.close();
  }
}
