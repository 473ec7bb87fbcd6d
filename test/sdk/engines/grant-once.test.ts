import { readFileSync } from "node:fs";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { startPostgres } from "./postgres.ts";

test("the statement in docs/reacting.md grants each purchase once, however many attempts overlap", async () => {
  const [, statement] = /GRANT_ONCE = `([^`]+)`/.exec(readFileSync("docs/reacting.md", "utf8"));
  const server = await startPostgres();
  const database = new pg.Pool(server.connection);
  // Stopping the server may end a connection that is still closing.
  database.on("error", () => {});
  onTestFinished(() => database.end().finally(server.stop));
  await database.query(`CREATE TABLE fulfilments (purchase_id text PRIMARY KEY);
    CREATE TABLE wallets (customer_id text PRIMARY KEY, coins int)`);
  await Promise.all(Array.from({ length: 30 }, (_, n) => database.query(statement, [`pur_${n % 3}`, "org", 100])));
  expect((await database.query("SELECT * FROM wallets")).rows).toEqual([{ customer_id: "org", coins: 300 }]);
});
