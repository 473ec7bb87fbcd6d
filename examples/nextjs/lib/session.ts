// Stands in for the app's sign-in: an account is whoever holds its cookie.
import { randomUUID } from "node:crypto";
import { cookies } from "next/headers";
import { redirect } from "next/navigation";
import { pool } from "./database";

export interface Account {
  id: string;
  name: string;
}

export async function createAccount(name: string): Promise<void> {
  const token = randomUUID();
  await pool.query("INSERT INTO accounts (name, session_token) VALUES ($1, $2)", [name, token]);
  (await cookies()).set("session", token, { httpOnly: true, sameSite: "lax" });
}

export async function requireAccount(): Promise<Account> {
  const token = (await cookies()).get("session")?.value ?? "";
  const { rows } = await pool.query<Account>("SELECT id, name FROM accounts WHERE session_token = $1", [token]);
  return rows[0] ?? redirect("/sign-up");
}
