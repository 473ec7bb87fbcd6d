// The Next.js example as a user runs it: installed with the tarball, built, and used in a browser.

import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { TestBillhook } from "billhook/testing";
import pg from "pg";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { launchChromium } from "../console/browser/chromium.ts";
import { startPostgres } from "../sdk/engines/postgres.ts";
import { blocksOf } from "../support/markdown.ts";
import { reservePort } from "../support/ports.ts";
import { startProgram } from "./serving.ts";
import { ROOT, run, scratchFolder } from "./support.ts";

const DAY = 86_400_000;
const EXAMPLE = join(ROOT, "examples/nextjs");
const folder = scratchFolder();
const stops = [];
let billhook: TestBillhook;
let database: pg.Pool;
let browser: Browser;
let appUrl: string;

/** Each becomes a route of the app, so that the build proves it. */
function addManualsReceivers() {
  for (const [name, page] of Object.entries({ readme: "README.md", manual: "docs/receiving.md" })) {
    const blocks = blocksOf(readFileSync(join(ROOT, page), "utf8"));
    mkdirSync(join(folder, "app", name));
    writeFileSync(join(folder, "app", name, "route.ts"), blocks.find(({ code }) => code.includes("route.ts")).code);
  }
}

beforeAll(async () => {
  cpSync(EXAMPLE, folder, { recursive: true, filter: (path) => !/\/(node_modules|\.next)$/.test(path) });
  addManualsReceivers();
  await run(folder, ["npm", "install", "--ignore-scripts", inject("tarball")]);
  // With no billhook, no database and none of their settings.
  await run(folder, ["npm", "run", "build"]);

  const require = createRequire(join(folder, "package.json"));
  const config = require("jiti").createJiti(folder)(join(folder, "billing.config.ts")).default;
  billhook = await require("billhook/testing").startBillhook({ config, stripeApi: true });
  stops.push(() => billhook.close());

  const postgres = await startPostgres();
  database = new pg.Pool(postgres.connection);
  stops.push(postgres.stop, () => database.end());
  await database.query(readFileSync(join(folder, "schema.sql"), "utf8"));

  const port = await reservePort();
  appUrl = `http://127.0.0.1:${port}`;
  const { host, user, password } = postgres.connection;
  const app = await startProgram(folder, ["npm", "start", "--", "-H", "127.0.0.1", "-p", `${port}`], /Ready/, {
    APP_URL: appUrl,
    BILLHOOK_URL: billhook.url,
    BILLHOOK_SERVER_KEY: billhook.serverKey,
    DATABASE_URL: `postgres://${user}:${password}@${host}:${postgres.connection.port}/postgres`,
  });
  stops.push(app.stop);
  await fetch(`${appUrl}/api/billing/events`);

  browser = await launchChromium();
  stops.push(() => browser.close());
});

afterAll(async () => {
  for (const stop of stops.reverse()) await stop();
});

async function signUp(name: string) {
  const page = await browser.newPage({ baseURL: appUrl });
  const press = (label: string | RegExp) => page.getByRole("button", { name: label }).click();
  const sees = (text: string | RegExp) => page.getByRole("main").getByText(text).waitFor();
  await page.goto("/");
  await page.getByLabel("Name").fill(name);
  await press("Sign up");
  await sees(`Hello, ${name}`);
  return {
    page,
    press,
    sees,
    exported: () => page.request.get("/export"),
    async summarize(text: string) {
      await page.goto("/");
      await page.getByLabel("Text").fill(text);
      await press("Summarize");
    },
    async buy(product: string) {
      await page.goto("/pricing");
      await press(`Get ${product}`);
      await press(/^Pay/);
      await page.waitForURL(`${appUrl}/billing`);
    },
  };
}

test("no lock file names a registry", () => {
  for (const root of [ROOT, EXAMPLE]) {
    expect(readFileSync(join(root, "package-lock.json"), "utf8")).not.toContain('"resolved"');
  }
});

test("a call costs what it used, a failed one nothing, and a pack pays for more", async () => {
  const { page, sees, summarize, buy } = await signUp("Ada");
  await summarize("Four words are kept. These are not.");
  await sees("46 words left");
  await summarize(" ");
  await sees("could not be summarized");
  await sees("46 words left");
  await summarize("word ".repeat(40));
  await sees("16 words left");
  await summarize("Short.");
  await sees("too few words left");

  await buy("Word pack");
  await sees("words-1000: $5.00, completed");
  await summarize("Short.");
  await sees("1,015 words left");
  expect(await page.getByRole("listitem").count()).toBe(3);
});

test("a trial opens the workspace and the gated feature, which lasts until the paid period ends", async () => {
  const { page, press, sees, summarize, buy, exported } = await signUp("Grace");
  expect((await exported()).status()).toBe(402);
  await page.goto("/pricing");
  await sees("$19.00 a month, after a first trial of 14 days");

  await buy("Pro");
  await sees("Your trial runs until");
  await summarize("Hello there.");
  await sees("9,998 words left");
  await sees("Grace's workspace");
  expect(await (await exported()).text()).toBe("Hello there.");

  await page.goto("/pricing");
  await press("Get Pro");
  await sees("You are on the pro plan");

  await billhook.skip(15 * DAY);
  await page.goto("/billing");
  await sees("It renews on");
  await sees("$19.00, paid");
  await press("Cancel my plan");
  await sees("It ends on");
  await press("Keep my plan");
  await sees("It renews on");
  await press("Billing details");
  await press("Cancel plan");
  await sees("Renew plan");
  await billhook.settle();
  expect((await exported()).status()).toBe(200);

  await billhook.skip(32 * DAY);
  await page.goto("/billing");
  await sees("You are on the free plan");
  expect((await exported()).status()).toBe(402);
  expect((await database.query("SELECT * FROM workspaces")).rows).toHaveLength(1);
  expect((await billhook.api("GET", "/v1/deliveries?status=failed")).body.deliveries).toEqual([]);
});
