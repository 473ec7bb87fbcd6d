import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { connect } from "../../../lib/cli/common/connection.ts";
import { startConsole } from "../../../lib/cli/console.ts";
import { launchChromium } from "./chromium.ts";

let browser: Browser;

beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

export async function newPage(options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 800 }, timezoneId: "UTC", ...options });
  context.setDefaultTimeout(30_000);
  onTestFinished(() => context.close());
  return context.newPage();
}

/** The console of a test system, opened by its link. An uncaught error or a breach of its CSP fails the test. */
export async function openConsole(billhook, options = {}) {
  const server = await startConsole(await connect({ url: billhook.url, key: billhook.serverKey }), {
    port: 0,
    stack: "billhook-test",
  });
  const page = await newPage(options);
  const problems: string[] = [];
  const traffic: Promise<string>[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()));
  page.on("response", (response) => {
    const parts = [response.request().allHeaders(), response.allHeaders(), response.text().catch(() => "")];
    traffic.push(Promise.all(parts).then(JSON.stringify, () => ""));
  });
  onTestFinished(async () => {
    await page.context().close();
    await server.close();
    expect(problems).toEqual([]);
  });
  await page.clock.setFixedTime(billhook.clock.now());
  await page.goto(server.link);
  await page.getByRole("heading", { name: "Traffic" }).waitFor();
  return { page, server, traffic: () => Promise.all(traffic).then((all) => all.join("\n")) };
}

export async function findCustomer(page, id: string) {
  await page.getByRole("searchbox").fill(id);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Timeline" }).waitFor();
}
