// Runs each command once, as a process of its own.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { RESTRICTED_KEY, SECRET_KEY } from "billhook/testing";
import { CLEAN_ENVIRONMENT } from "../../test/cloud/harness/engines.ts";
import { SERVER_KEY } from "../client.ts";
import type { Stopwatch } from "../figures.ts";
import { CLI } from "../local/dev.ts";
import { emailOf, idOf, type Subjects } from "./subjects.ts";

/** Has a command end its standard error with the most memory that it used, in KiB. `maxRSS` would start at its parent's. */
const REPORT_MEMORY = `data:text/javascript,
  let most = 0;
  const sample = () => (most = Math.max(most, process.memoryUsage.rss() / 1024));
  setInterval(sample, 10).unref();
  process.on("exit", () => console.error(sample()));`;

const USES_STRIPE_KEYS = /^(stripe|push)\b/;

/** The word in capitals stands for `ids`. */
export async function run(
  stopwatch: Stopwatch,
  { dev, stripe }: Subjects,
  line: string,
  ...ids: string[]
): Promise<{ stdout: string; stderr: string }> {
  const words = line.split(" ").flatMap((word) => (/^[A-Z_]+$/.test(word) ? ids : word));
  const env = {
    ...CLEAN_ENVIRONMENT,
    BILLHOOK_SERVER_KEY: SERVER_KEY,
    BILLHOOK_STRIPE_API_URL: stripe.url,
    ...(USES_STRIPE_KEYS.test(line) && { STRIPE_API_KEY: SECRET_KEY, STRIPE_RESTRICTED_KEY: RESTRICTED_KEY }),
  };
  const options = { cwd: dev.folder, env };
  return stopwatch.time(`billhook ${line}`, () =>
    promisify(execFile)(process.execPath, ["--import", REPORT_MEMORY, CLI, ...words], options).catch((error) => {
      // The doctor's exit code says that it found the outage, and it prints a report all the same.
      if (line.startsWith("doctor") && error.stdout) return error;
      throw error;
    }),
  );
}

export async function timeCommands(stopwatch: Stopwatch, subjects: Subjects): Promise<void> {
  const { dev, customerId, receiverId, eventId, failedDeliveryId } = subjects;
  const billhook = async (line: string, id = ""): Promise<string> => (await run(stopwatch, subjects, line, id)).stdout;
  const idIn = (output: string): string => /(whe|key|grt)_\w+/.exec(output)?.[0] as string;

  const plain = ["attention", "events", "deliveries", "deliveries --status failed", "receivers", "keys", "doctor"];
  for (const line of plain) await billhook(line);
  for (const line of ["customers", "customers --status past_due", "audit"]) await billhook(line);
  for (const line of ["customers EMAIL", "customer EMAIL"]) await billhook(line, emailOf(7));
  const ofCustomer = ["customer CUSTOMER", "customer assign CUSTOMER cs_1", "grants CUSTOMER", "keys token CUSTOMER"];
  for (const line of ofCustomer) await billhook(line, customerId);
  await billhook("grants revoke ID --yes", idIn(await billhook("grants create CUSTOMER sso --json", customerId)));
  for (const line of ["events EVENT", "replay EVENT"]) await billhook(line, eventId);
  for (const line of ["deliveries DELIVERY", "replay DELIVERY", "deliveries discard DELIVERY --yes"]) {
    await billhook(line, failedDeliveryId());
  }
  for (const act of ["secret", "pause", "resume", "test", "rotate"]) await billhook(`receivers ${act} ID`, receiverId);
  await billhook("receivers rotate ID --finish", receiverId);
  await billhook("receivers remove ID --yes", idIn(await billhook("receivers add URL", `${dev.url}/unused`)));
  await billhook("keys revoke ID --yes", idIn(await billhook("keys create bench --json")));
}

/** These work through everything, or leave nothing for a second run to do. It gives the export's memory, in MiB. */
export async function timeLongCommands(stopwatch: Stopwatch, subjects: Subjects): Promise<number> {
  const { stderr } = await run(stopwatch, subjects, "export");
  await run(stopwatch, subjects, "doctor --config billing.config.json");
  await run(stopwatch, subjects, "replay RECEIVER", subjects.receiverId);
  await run(stopwatch, subjects, "customer erase ONE --yes", idOf(0));
  const hundred = Array.from({ length: 100 }, (_, n) => idOf(100 + n));
  await run(stopwatch, subjects, "customer erase A_HUNDRED --yes", ...hundred);
  // It comes last, since its tasks would lengthen the ledger that an erasure reads.
  await run(stopwatch, subjects, "receivers send-state RECEIVER", subjects.receiverId);
  return Number(stderr.trim().split("\n").at(-1)) / 1024;
}
