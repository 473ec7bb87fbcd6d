import { fork } from "node:child_process";
import { once } from "node:events";
import pg from "pg";
import { CLEAN_ENVIRONMENT, owning } from "../../test/cloud/harness/engines.ts";
import { startPostgres } from "../../test/sdk/engines/postgres.ts";
import type { Defer } from "../cleanup.ts";
import { WEBHOOK_SECRET } from "../client.ts";
import { installPeer } from "./install.ts";

export interface SyncEngine {
  url: string;
  database: pg.Client;
}

/** Starts `@supabase/stripe-sync-engine` as a process of its own, on a new PostgreSQL server that flushes each commit. */
export async function startSyncEngine(defer: Defer): Promise<SyncEngine> {
  const { connection, stop } = await startPostgres({ durable: true });
  defer(stop);
  const databaseUrl = `postgresql://${connection.user}:${connection.password}@${connection.host}:${connection.port}/${connection.database}`;
  const database = new pg.Client(databaseUrl);
  await database.connect();
  defer(() => database.end());
  // Its migrations name this role.
  await database.query("create role postgres");
  const words = [installPeer("sync-engine"), databaseUrl, WEBHOOK_SECRET];
  const child = fork(new URL("sync-engine-server.mjs", import.meta.url), words, {
    execArgv: [],
    env: CLEAN_ENVIRONMENT,
  });
  defer(owning(child));
  const [port] = await once(child, "message", { signal: AbortSignal.timeout(60_000) });
  return { url: `http://127.0.0.1:${port}`, database };
}
