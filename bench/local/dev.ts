// The built `billhook dev`, as a process of its own, followed through the lines that it prints.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { CLEAN_ENVIRONMENT } from "../../test/cloud/harness/engines.ts";
import { type Defer, temporaryFolder } from "../cleanup.ts";
import { post, SERVER_KEY, WEBHOOK_SECRET, type Webhook } from "../client.ts";
import { config } from "../workload.ts";
import type { READINGS } from "./probe.mjs";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

const PATIENCE_MS = 30_000;
/** With BENCH_PROFILE set to a folder, each process leaves a CPU profile there. */
const PROFILING = process.env.BENCH_PROFILE
  ? ["--cpu-prof", `--cpu-prof-dir=${resolve(process.env.BENCH_PROFILE)}`]
  : [];

export class Dev {
  url = "";
  consoleLink = "";
  readonly folder: string;
  /** With it, domain events count as outstanding until their delivery has ended. */
  hasReceiver = false;
  readonly counts = { projected: 0, emitted: 0, ended: 0 };
  readonly #child: ChildProcess;
  #problem: string | undefined;
  #printedAt = performance.now();

  private constructor(defer: Defer, flags: readonly string[], environment: NodeJS.ProcessEnv) {
    this.folder = temporaryFolder(defer);
    writeFileSync(join(this.folder, "billing.config.json"), JSON.stringify(config));
    this.#child = fork(CLI, ["dev", "--port", "0", ...flags], {
      cwd: this.folder,
      execArgv: [...PROFILING, "--expose-gc", "--import", new URL("probe.mjs", import.meta.url).href],
      env: {
        ...CLEAN_ENVIRONMENT,
        STRIPE_WEBHOOK_SECRET: WEBHOOK_SECRET,
        BILLHOOK_SERVER_KEY: SERVER_KEY,
        ...environment,
      },
      stdio: ["ignore", "pipe", "inherit", "ipc"],
    });
    const exited = once(this.#child, "exit");
    defer(() => this.#child.kill() && exited);
    createInterface(this.#child.stdout as Readable).on("line", (line) => this.#read(line));
  }

  static async start(defer: Defer, flags: readonly string[] = [], environment: NodeJS.ProcessEnv = {}): Promise<Dev> {
    const dev = new Dev(defer, flags, environment);
    await dev.#until(() => dev.consoleLink !== "");
    return dev;
  }

  #read(line: string): void {
    this.#printedAt = performance.now();
    const [, what, rest = ""] = /^\S* +(\S+) +(.*)/.exec(line) ?? [];
    if (what === "API") this.url = rest;
    if (what === "Console") this.consoleLink = rest;
    if (what === "event") this.counts.projected++;
    if (what === "delivered" || what === "failed") this.counts.ended++;
    if (what === "error" || what === "rejected") this.#problem = line;
    if ((what === "event" || what === "follow-up") && !rest.endsWith("no change")) {
      this.counts.emitted += rest.split(",").length;
    }
  }

  async #until(isDone: () => boolean): Promise<void> {
    while (!isDone()) {
      if (performance.now() - this.#printedAt > PATIENCE_MS) this.#problem ??= JSON.stringify(this.counts);
      if (this.#problem) throw new Error(`billhook dev did not finish: ${this.#problem}`);
      await sleep(2);
    }
  }

  /** Resolves once this many events have been projected in all, and delivered if there is a receiver. */
  settled(events: number): Promise<void> {
    const { counts } = this;
    return this.#until(() => counts.projected === events && (!this.hasReceiver || counts.ended >= counts.emitted));
  }

  /** Posts new events, and resolves once they are settled and all that came of them is on disk. */
  async play(webhooks: readonly Webhook[]): Promise<void> {
    const events = this.counts.projected + webhooks.length;
    await post(this.url, webhooks);
    await this.settled(events);
    // A repeat changes nothing, and like any webhook is answered only once every earlier write is on disk.
    await post(this.url, webhooks.slice(-1));
  }

  async ask(reading: keyof typeof READINGS): Promise<number> {
    this.#child.send(reading);
    return (await once(this.#child, "message"))[0];
  }
}
