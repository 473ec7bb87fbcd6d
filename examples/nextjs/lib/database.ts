import { Pool } from "pg";

/** It connects at its first query. */
export const pool = new Pool({ connectionString: process.env.DATABASE_URL });

pool.on("error", (error) => console.error("An idle connection to PostgreSQL failed:", error.message));

/** Safe to repeat, as everything that a hook does must be. */
export async function ensureWorkspace(customerId: string): Promise<void> {
  await pool.query("INSERT INTO workspaces (customer_id) VALUES ($1) ON CONFLICT DO NOTHING", [customerId]);
}

export async function hasWorkspace(customerId: string): Promise<boolean> {
  const { rows } = await pool.query("SELECT 1 FROM workspaces WHERE customer_id = $1", [customerId]);
  return rows.length > 0;
}

export interface Summary {
  id: number;
  summary: string;
}

export async function saveSummary(customerId: string, summary: string): Promise<void> {
  await pool.query("INSERT INTO summaries (customer_id, summary) VALUES ($1, $2)", [customerId, summary]);
}

export async function listSummaries(customerId: string): Promise<Summary[]> {
  const query = "SELECT id, summary FROM summaries WHERE customer_id = $1 ORDER BY id DESC";
  return (await pool.query<Summary>(query, [customerId])).rows;
}
