import { spawn } from "node:child_process";
import { once } from "node:events";
import { env } from "./support.ts";

/** Starts a server, and waits until its output matches `ready`. */
export async function startProgram(cwd: string, [program, ...args]: string[], ready: RegExp, variables = {}) {
  const child = spawn(program, args, { cwd, env: { ...env, ...variables }, detached: true });
  const closed = once(child, "close");
  let output = "";
  await new Promise((resolve, reject) => {
    closed.then(() => reject(new Error(`${program} ended:\n${output}`)), reject);
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        output += chunk;
        if (ready.test(output)) resolve();
      });
    }
  });
  return {
    output: () => output,
    async stop() {
      if (child.exitCode === null) process.kill(-child.pid, "SIGTERM");
      await closed;
    },
  };
}
