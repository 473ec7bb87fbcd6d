// Runs each command once, as a process of its own.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { CLEAN_ENVIRONMENT } from "../../test/cloud/harness/engines.ts";
import { SERVER_KEY } from "../client.ts";
import type { Stopwatch } from "../figures.ts";
import { CLI } from "../local/dev.ts";
import { customerIdOf } from "../workload.ts";
import type { Subjects } from "./subjects.ts";

/** The word in capitals stands for `id`. Gives what the command prints. */
async function run(stopwatch: Stopwatch, { dev }: Subjects, line: string, id = ""): Promise<string> {
  const words = line.split(" ").map((word) => (/^[A-Z]+$/.test(word) ? id : word));
  const options = { cwd: dev.folder, env: { ...CLEAN_ENVIRONMENT, BILLHOOK_SERVER_KEY: SERVER_KEY } };
  const { stdout } = await stopwatch.time(`billhook ${line}`, () =>
    promisify(execFile)(process.execPath, [CLI, ...words], options).catch((error) => {
      // The doctor's exit code says that it found the outage, and it prints a report all the same.
      if (line.startsWith("doctor") && error.stdout) return error;
      throw error;
    }),
  );
  return stdout;
}

export async function timeCommands(stopwatch: Stopwatch, subjects: Subjects): Promise<void> {
  const { dev, customerId, receiverId, eventId, failedDeliveryId } = subjects;
  const billhook = (line: string, id?: string): Promise<string> => run(stopwatch, subjects, line, id);
  const idIn = (output: string): string => /(whe|key)_\w+/.exec(output)?.[0] as string;

  const plain = ["attention", "events", "deliveries", "deliveries --status failed", "receivers", "keys", "doctor"];
  for (const line of [...plain, "doctor --config billing.config.json"]) await billhook(line);
  await billhook("customer CUSTOMER", customerId);
  for (const line of ["events EVENT", "replay EVENT"]) await billhook(line, eventId);
  for (const line of ["deliveries DELIVERY", "replay DELIVERY", "deliveries discard DELIVERY --yes"]) {
    await billhook(line, failedDeliveryId());
  }
  for (const act of ["secret", "pause", "resume", "test", "rotate"]) await billhook(`receivers ${act} ID`, receiverId);
  await billhook("receivers rotate ID --finish", receiverId);
  await billhook("receivers remove ID --yes", idIn(await billhook("receivers add URL", `${dev.url}/unused`)));
  await billhook("keys revoke ID --yes", idIn(await billhook("keys create bench --json")));
}

/** These leave nothing for a second run to do. */
export async function timeRepairs(stopwatch: Stopwatch, subjects: Subjects): Promise<void> {
  await run(stopwatch, subjects, "replay RECEIVER", subjects.receiverId);
  await run(stopwatch, subjects, "customer erase CUSTOMER --yes", customerIdOf(0));
}
