// `billhook dev`: the whole system on this machine.
import { once } from "node:events";
import { devSecrets, fixedSecrets, type KeptSecrets } from "../local/dev-secrets.ts";
import { loadConfig } from "../local/load-config.ts";
import { serve } from "../local/server.ts";
import { startSystem, WEBHOOK_PATH } from "../local/system.ts";
import { createDemo } from "./demo.ts";
import { printReport } from "./dev-log.ts";
import { DEFAULT_DATA, DEFAULT_PORT, DEMO_DATA, type DevOptions } from "./dev-options.ts";
import { announceDev } from "./running-dev.ts";

function banner(url: string, directory: string, { webhookSecret, serverKey }: Partial<KeptSecrets>): string {
  return [
    `billhook is running in test mode, with its data in ${directory}`,
    `  API             ${url}`,
    `  Stripe          stripe listen --forward-to ${url}${WEBHOOK_PATH}`,
    `  Signing secret  ${webhookSecret ? `${webhookSecret} (for stripe listen, set STRIPE_WEBHOOK_SECRET to the one it prints)` : "from STRIPE_WEBHOOK_SECRET"}`,
    `  Server key      ${serverKey ?? "from BILLHOOK_SERVER_KEY"}`,
    "",
  ].join("\n");
}

export async function dev({ demoIfBare, ...options }: DevOptions): Promise<void> {
  const { port = DEFAULT_PORT, timeScale = 1, demo: playsDemo = demoIfBare && !Object.keys(options).length } = options;
  const directory = options.data ?? (playsDemo ? DEMO_DATA : DEFAULT_DATA);
  const catalogue = loadConfig(options.config);
  const secrets = devSecrets(directory, process.env);
  const system = await startSystem({
    directory,
    catalogue,
    timeScale,
    secrets: fixedSecrets(secrets),
    report: printReport,
    stripeApiUrl: process.env.BILLHOOK_STRIPE_API_URL,
  });
  try {
    const demo = playsDemo ? createDemo(system, secrets) : undefined;
    const server = await serve(demo?.handle ?? system.handle, port).catch((cause) => {
      throw cause.code === "EADDRINUSE"
        ? new Error(`Port ${port} is in use. Choose another with --port.`, { cause })
        : cause;
    });
    const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    const withdraw = announceDev(directory, { url: server.url, serverKey: secrets.generated.serverKey });
    console.log(banner(server.url, directory, secrets.generated));
    await demo?.play(server.url);
    await stopped;
    withdraw();
    await server.close();
  } finally {
    await system.close();
  }
}
