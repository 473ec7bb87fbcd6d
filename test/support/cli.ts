import { vi } from "vitest";
import { run } from "../../lib/cli/program.ts";

/** Runs a command line in this process. Calls must not overlap. */
export async function runCli(...words: string[]) {
  const printed = { stdout: "", stderr: "" };
  const spies = (["stdout", "stderr"] as const).map((stream) =>
    vi.spyOn(process[stream], "write").mockImplementation((text) => {
      printed[stream] += text;
      return true;
    }),
  );
  try {
    await run(words);
    return { ...printed, code: Number(process.exitCode ?? 0), json: () => JSON.parse(printed.stdout) };
  } finally {
    for (const spy of spies) spy.mockRestore();
    process.exitCode = undefined;
  }
}

/** Like `runCli`, against a test system. */
export const cliFor =
  (billhook: { url: string; serverKey: string }) =>
  (...words: string[]) =>
    runCli(...words, "--url", billhook.url, "--key", billhook.serverKey);
