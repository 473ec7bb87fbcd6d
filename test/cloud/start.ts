// `npm run start:aws`: what `billhook dev` runs, but from the built bundles and the synthesized template.
import { once } from "node:events";
import { join } from "node:path";
import { Command } from "commander";
import { DEFAULT_DATA } from "../../lib/cli/common/data-directory.ts";
import { printLine } from "../../lib/cli/dev/log.ts";
import { DEFAULT_PORT, type DevOptions, withDevOptions } from "../../lib/cli/dev/options.ts";
import { devSecrets } from "../../lib/local/dev-secrets.ts";
import { startCloud } from "./harness/index.ts";
import { Recorder } from "./harness/recorder.ts";

function printingRecorder(): Recorder {
  return new Recorder({ keep: false })
    .on("log", ({ text }) => text.startsWith('{"_aws"') || printLine(text.trimEnd()))
    .on("invocation", (invocation) => invocation.error && printLine(`${invocation.function}: ${invocation.error}`))
    .on("call", ({ role, denied }) => denied.length && printLine(`${role} was denied ${JSON.stringify(denied)}`))
    .on("fault", (error) => printLine(`The local cloud failed: ${error}`));
}

async function start({ port = DEFAULT_PORT, data = DEFAULT_DATA, config, timeScale, demo }: DevOptions) {
  if (demo) throw new Error("The demo is played by `npm start` alone.");
  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  const { generated, ...secrets } = devSecrets(data, process.env);
  const cloud = await startCloud({
    props: { mode: "test", config },
    secrets,
    port,
    directory: join(data, "dynamodb"),
    timeScale,
    stripeApiUrl: process.env.BILLHOOK_STRIPE_API_URL,
    sweeping: true,
    recorder: printingRecorder(),
  });
  console.log(`billhook's bundles are running on DynamoDB Local and moto, with the table in ${data}
  API             ${cloud.url}
  Signing secret  ${generated.webhookSecret ?? "from STRIPE_WEBHOOK_SECRET"}
  Server key      ${generated.serverKey ?? "from BILLHOOK_SERVER_KEY"}`);
  await stopped;
  await cloud.close();
}

await withDevOptions(new Command("npm run start:aws --"))
  .action(start)
  .parseAsync()
  .catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
