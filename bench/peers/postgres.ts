// A PostgreSQL server of the benchmark's own, on its default settings, which flush each commit to disk.
import { execFileSync, spawnSync } from "node:child_process";
import { chownSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { type Defer, temporaryFolder } from "../cleanup.ts";

const NOBODY = 65_534;

export interface Postgres {
  version: string;
  /** Gives the URL of an empty database. */
  createDatabase(): Promise<string>;
}

export async function startPostgres(defer: Defer): Promise<Postgres> {
  const programs = spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim();
  if (!programs)
    throw new Error("The sync engine needs PostgreSQL, and there is no pg_config on the PATH. Install it.");
  const cwd = temporaryFolder(defer);
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 && { uid: NOBODY, gid: NOBODY };
  if (user) chownSync(cwd, user.uid, user.gid);
  const run = (program: string, ...words: string[]): unknown =>
    execFileSync(join(programs, program), ["-D", "data", ...words], { cwd, ...user });
  run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync");
  run("pg_ctl", "start", "--wait", "--log=log", `--options=-h '' -k '${cwd}'`);
  defer(() => run("pg_ctl", "stop", "--mode=immediate"));

  const urlOf = (database: string): string => `postgresql://postgres@${encodeURIComponent(cwd)}:5432/${database}`;
  const admin = new pg.Client(urlOf("postgres"));
  await admin.connect();
  defer(() => admin.end());
  let databases = 0;
  return {
    version: (await admin.query("show server_version")).rows[0].server_version.split(" ")[0],
    async createDatabase(): Promise<string> {
      const name = `run_${++databases}`;
      await admin.query(`create database ${name}`);
      return urlOf(name);
    },
  };
}
