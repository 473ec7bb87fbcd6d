// A process of the test's own.
import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, vi } from "vitest";

export const BUILT_CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** The test does not finish until it has ended. */
export function spawnProgram(program: string, words: string[], options: SpawnOptions) {
  const child = spawn(program, words, options);
  const ended = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));

  /** Gives its exit code and signal. */
  function stop(signal: NodeJS.Signals = "SIGTERM") {
    child.kill(signal);
    return ended;
  }

  onTestFinished(async () => void (await stop("SIGKILL")));
  return {
    pid: child.pid,
    ended,
    stop,
    output: () => output,
    printed: (pattern: RegExp) =>
      vi.waitFor(() => pattern.exec(output) ?? expect.unreachable(`No ${pattern} in ${output}`), 60_000),
  };
}

/** The built `billhook dev`, on a port of its own. */
export const spawnDev = (cwd: string, flags: string[] = [], env = {}) =>
  spawnProgram(process.execPath, [BUILT_CLI, "dev", "--port", "0", ...flags], { cwd, env });
