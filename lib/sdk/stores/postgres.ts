import { GuapocadoValidationError } from "../common/errors.ts";
import type { GuapStore, GuapStoreRecord } from "./store.ts";

/** The shape of `pg`'s `Pool`. */
export interface PostgresClient {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

export interface PostgresStoreOptions {
  client: PostgresClient;
  /** `name` or `schema.name`. It is created on first use if it is missing. The default is `billhook_store`. */
  table?: string;
}

const PRUNE_EVERY_WRITES = 100;
const PRUNE_ROWS = 1000;
const EXPIRY = "now() + make_interval(secs => $4)";

/** The lock is for processes that start together. Looking first spares a role that may not create tables. */
const creation = (table: string): string => `
  DO $$ BEGIN
    IF to_regclass('${table}') IS NULL THEN
      PERFORM pg_advisory_xact_lock(hashtext('${table}'));
      CREATE TABLE ${table} (key text PRIMARY KEY, value text NOT NULL, version text NOT NULL, expires_at timestamptz);
      CREATE INDEX ON ${table} (expires_at);
    END IF;
  EXCEPTION WHEN duplicate_table THEN NULL;
  END $$`;

export function createPostgresGuapStore({ client, table: name = "billhook_store" }: PostgresStoreOptions): GuapStore {
  if (!/^(\w{1,63}\.)?\w{1,63}$/.test(name)) {
    throw new GuapocadoValidationError("table must be name or schema.name, in letters, digits and underscores");
  }
  const table = name.replace(/\w+/g, '"$&"');
  const insert = `INSERT INTO ${table} (key, value, version, expires_at) VALUES ($1, $2, $3, ${EXPIRY}) ON CONFLICT (key)`;
  const assignments = `SET value = $2, version = $3, expires_at = ${EXPIRY}`;
  const expired = `SELECT key FROM ${table} WHERE expires_at < now() LIMIT ${PRUNE_ROWS} FOR UPDATE SKIP LOCKED`;
  let isCreated = false;
  let writes = 0;

  async function query(text: string, values: unknown[] = []): Promise<unknown[]> {
    if (!isCreated) await client.query(creation(table));
    isCreated = true;
    return (await client.query(text, values)).rows;
  }

  async function write(statement: string, values: unknown[]): Promise<boolean> {
    if (writes++ % PRUNE_EVERY_WRITES === 0) await query(`DELETE FROM ${table} WHERE key IN (${expired})`);
    return (await query(`${statement} RETURNING 1`, values)).length > 0;
  }

  return {
    async get(key): Promise<GuapStoreRecord | null> {
      const [row] = await query(`SELECT value, version FROM ${table} WHERE key = $1`, [key]);
      return (row as GuapStoreRecord | undefined) ?? null;
    },
    async put(key, { value, version }, keepSeconds): Promise<void> {
      await write(`${insert} DO UPDATE ${assignments}`, [key, value, version, keepSeconds ?? null]);
    },
    putIf(key, expected, { value, version }, keepSeconds): Promise<boolean> {
      const values = [key, value, version, keepSeconds ?? null];
      if (expected === null) return write(`${insert} DO NOTHING`, values);
      return write(`UPDATE ${table} ${assignments} WHERE key = $1 AND version = $5`, [...values, expected]);
    },
  };
}
