// The manual's first page, followed as it is printed.

import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, inject, onTestFinished, test } from "vitest";
import { launchChromium } from "../console/browser/chromium.ts";
import { blocksOf } from "../support/markdown.ts";
import { reservePort } from "../support/ports.ts";
import { startProgram } from "./serving.ts";
import { ROOT, run, scratchFolder } from "./support.ts";

const folder = scratchFolder();
const page = readFileSync(join(ROOT, "docs/getting-started.md"), "utf8");
const [install, dev, app, start, explain] = blocksOf(page).map(({ code }) => code.trim());

test("a newcomer gets from an empty folder to a paid, gated feature", async () => {
  copyFileSync(inject("tarball"), join(folder, basename(inject("tarball"))));
  await run(folder, ["sh", "-ec", install]);

  const billhook = await startProgram(folder, ["sh", "-c", `${dev} --port 0`], /Server key +\S+\n/);
  onTestFinished(billhook.stop);
  const [, url] = /API +(\S+)/.exec(billhook.output());
  const [, key] = /Server key +(\S+)/.exec(billhook.output());

  writeFileSync(join(folder, "app.mjs"), app);
  const command = start.replace("http://127.0.0.1:4242", url).replace("sk_…", key);
  const server = await startProgram(folder, ["sh", "-c", command], /Open \S+\n/, { PORT: await reservePort() });
  onTestFinished(server.stop);
  const [, home] = /Open (\S+)/.exec(server.output());

  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const tab = await browser.newPage();
  await tab.goto(home);
  expect(await tab.textContent("body")).toContain("needs Pro");
  await tab.getByRole("link", { name: "Upgrade" }).click();
  await tab.getByRole("button", { name: /^Pay/ }).first().click();
  await tab.waitForURL(home);
  expect(await tab.textContent("body")).toBe("Single sign-on is on.");
  expect(await run(folder, ["sh", "-c", explain])).toMatch(/pro.*active|active.*pro/);
});
