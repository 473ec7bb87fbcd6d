// A PostgreSQL server of the test's own, on loopback.

import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { reservePort } from "../../support/ports.ts";

const DEBIAN = "/usr/lib/postgresql";
const NOBODY = 65_534;

function findPrograms(): string {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [];
  const folder = [...(process.env.PATH ?? "").split(delimiter), ...debian].find((each) =>
    existsSync(join(each, "initdb")),
  );
  if (!folder) throw new Error("There is no initdb on the PATH. Install PostgreSQL: apt-get install postgresql");
  return folder;
}

/** Unless it is `durable`, it does not flush its commits. */
export async function startPostgres({ durable = false } = {}) {
  const programs = findPrograms();
  const cwd = mkdtempSync(join(tmpdir(), "billhook-postgres-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(cwd, user.uid, user.gid);
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(programs, program), ["-D", "data", ...args], { cwd, ...user });

  const [port, password] = [await reservePort(), randomUUID()];
  writeFileSync(join(cwd, "password"), password);
  await run(
    "initdb",
    "--no-sync",
    "--no-locale",
    "-E",
    "UTF8",
    "-U",
    "test",
    "-A",
    "scram-sha-256",
    "--pwfile=password",
  );
  await run("pg_ctl", "start", "-w", "-l", "log", "-o", `-c fsync=${durable} -h 127.0.0.1 -p ${port} -k ''`);
  return {
    connection: { host: "127.0.0.1", port, user: "test", password, database: "postgres" },
    async stop() {
      // A pool's `end` resolves before its connections close, and a faster mode would send them a fatal error.
      await run("pg_ctl", "stop", "-m", "smart");
      rmSync(cwd, { recursive: true });
    },
  };
}
