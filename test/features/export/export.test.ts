import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect, test, vi } from "vitest";
import { recordKey } from "../../../lib/engine/store/tables.ts";
import { COLUMNS, EXPORT_KINDS } from "../../../lib/features/export/columns.ts";
import { REBUILDS, rebuildsTable } from "../../../lib/pipeline/deployment/rebuild-progress.ts";
import { credits, DAY, owned, read, setUp } from "../../support/billhook.ts";
import { cliFor } from "../../support/cli.ts";
import { temporaryFolder } from "../../support/folder.ts";
import { names } from "../operations/support.ts";

async function setUpExport() {
  const world = await setUp();
  const folder = temporaryFolder();
  const text = (file: string) => readFileSync(join(folder, file), "utf8");
  return {
    ...world,
    folder,
    run: (...words: string[]) => cliFor(world.billhook)("export", "--to", folder, ...words),
    csv: (kind: string) => parse(text(`${kind}.csv`), { bom: true, columns: true }),
    jsonl: (kind: string) =>
      text(`${kind}.jsonl`)
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
  };
}

async function withBusiness() {
  const world = await setUpExport();
  const { billhook, s, cus } = world;
  const invoice = s.invoice(cus, s.subscribe(cus, "price_pro", owned("org")));
  s.payByCard(invoice);
  s.refund(invoice, 900);
  s.dispute(s.checkout(cus, credits("org")));
  await billhook.send();
  await billhook.api("POST", "/v1/usage/api-calls/settings", { customerId: "org", overageEnabled: true });
  await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId: "org", amount: 10_500 });
  await billhook.skip(32 * DAY);
  await billhook.api("POST", "/v1/grants", { customerId: "org", idempotencyKey: "a", key: "sso", reason: "Trial" });
  return world;
}

test("every kind is written, in either format, with a column for each field", async () => {
  const { billhook, run, csv, jsonl } = await withBusiness();
  const { stdout, stderr } = await run();
  expect(stdout).toMatch(/customers\.csv +1 row\n/);
  expect(stderr).toContain("invoices: ");
  await run("--format", "jsonl");
  for (const kind of EXPORT_KINDS) {
    expect(csv(kind), kind).toHaveLength(1);
    expect(Object.keys(jsonl(kind)[0]).sort(), kind).toEqual(COLUMNS[kind].toSorted());
  }
  expect(csv("customers")).toMatchObject([{ id: "org", planKey: "pro", status: "active", erased: "false" }]);
  expect(csv("invoices")).toMatchObject([{ customerId: "org", amountPaid: "2900", amountRefunded: "900" }]);
  expect(jsonl("purchases")).toMatchObject([{ amountDisputed: 5000, metadata: { productKey: "credits-1000" } }]);
  expect(jsonl("disputes")).toMatchObject([{ purchaseId: jsonl("purchases")[0].id, status: "needs_response" }]);
  expect(jsonl("grants")).toMatchObject([{ customerId: "org", key: "sso", reason: "Trial" }]);
  expect(jsonl("usage-periods")).toMatchObject([{ customerId: "org", consumed: 10_500, overage: 500 }]);
  for (const { id } of EXPORT_KINDS.flatMap(jsonl)) {
    expect((await read(billhook, `/v1/search?id=${id}`)).match, id).toMatchObject({ customerId: "org" });
  }
});

const hasSqlite = (process.env.PATH ?? "").split(":").some((folder) => existsSync(join(folder, "sqlite3")));

test.skipIf(!hasSqlite)("the manual's SQL query runs over the files", async () => {
  const { run, folder } = await withBusiness();
  await run();
  const [, input] = /```sql\n([^`]+)```/.exec(readFileSync("docs/support.md", "utf8"));
  expect(execFileSync("sqlite3", { cwd: folder, input, encoding: "utf8" })).toMatch(/^\d{4}-\d\d\|pro\|usd\|2000\n$/);
});

test("text stays text in a spreadsheet, and is exact in JSON Lines", async () => {
  const { billhook, run, csv, jsonl } = await setUpExport();
  const risky = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "007", "12345678901234567", "1E5"];
  const harmless = ['Zoë, "Z"\nLtd', "a;=1", "42"];
  for (const name of [...risky, ...harmless]) await billhook.api("POST", "/v1/customers", { id: name, name });
  await run("customers");
  await run("customers", "--format", "jsonl");
  const namesIn = (rows) => rows.map(({ name }) => name).sort();
  expect(namesIn(csv("customers"))).toEqual([...risky.map((name) => `'${name}`), ...harmless].sort());
  expect(namesIn(jsonl("customers"))).toEqual([...risky, ...harmless].sort());
});

test("each row comes once, for reads that grow with the rows, however small the pages", async () => {
  const { billhook, s } = await setUpExport();
  for (const id of names(60)) s.subscribe(s.customer(), "price_pro", owned(id));
  await billhook.send(s.take(), { atOnce: true });
  const keysRead = vi.spyOn(billhook.system.context.store, "queryIndex");
  const ids = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await read(billhook, `/v1/export/subscriptions?limit=4${cursor && `&cursor=${cursor}`}`);
    ids.push(...page.rows.map(({ customerId }) => customerId));
    cursor = page.nextCursor;
  }
  expect(ids.sort()).toEqual(names(60).sort());
  expect(keysRead.mock.settledResults.flatMap(({ value }) => value).length).toBeLessThan(100);
});

test("an earlier export is kept unless asked, and one that fails leaves no file that looks whole", async () => {
  const { billhook, run, folder } = await setUpExport();
  await run("grants");
  expect(await run("grants")).toMatchObject({ code: 1, stderr: expect.stringContaining("--overwrite") });
  expect((await run("grants", "--overwrite")).code).toBe(0);
  expect((await run("refunds")).stderr).toContain("Allowed choices are customers");
  const data = { progress: [{ name: "search", status: "running", done: 0, failed: 0 }] };
  await billhook.system.context.store.write([
    { op: "put", item: { ...recordKey(rebuildsTable.kind, REBUILDS), version: 9, data } },
  ]);
  expect(await run("customers")).toMatchObject({ code: 1, stderr: expect.stringContaining("rows would be missing") });
  expect(readdirSync(folder)).toEqual(["grants.csv"]);
});
