// An action shows its outcome, and happens once.

import { expect, test } from "vitest";
import { names, setUpOutage, unreadable } from "../../features/operations/support.ts";
import { gate } from "../../sdk/support.ts";
import { ALL_RETRIES, owned, read, setUp } from "../../support/billhook.ts";
import { button, card, loaded, openConsole, openTab, outcome, textOf } from "./support.ts";

/** Deliveries that have failed for good, to a receiver that is now back. */
async function afterOutage(count: number) {
  const world = await setUpOutage();
  await world.billhook.api("DELETE", `/v1/webhook-endpoints/${world.app.id}`);
  await world.signUp(...names(count));
  await world.billhook.advance(ALL_RETRIES);
  world.outage.status = 200;
  return { ...world, ...(await openConsole(world.billhook)) };
}

async function openFailed(page) {
  await openTab(page, "Deliveries");
  await page.getByRole("link", { name: "failed" }).click();
  await page.locator("[aria-current=true]", { hasText: "failed" }).waitFor();
  await loaded(page);
}

test("a test event shows the receiver's status and answer", async () => {
  let result = { statusCode: 500, error: "HTTP 500", response: "signature mismatch" };
  const { billhook } = await setUp({ transports: { http: async () => result } });
  const { page } = await openConsole(billhook);
  await openTab(page, "Receivers");
  await button(page, "Send test").click();
  expect(await outcome(page)).toMatch(/^bad: Test .+ Failed: HTTP 500 after .+ signature mismatch$/);
  result = { statusCode: 204, error: null, response: null };
  await button(page, "Send test").click();
  expect(await outcome(page)).toMatch(/^good: .+ Delivered: HTTP 204/);
});

test("a replayed event that fails again says so, with the cause", async () => {
  const { billhook, s } = await setUp();
  const { id } = unreadable(s);
  await billhook.send();
  const { page } = await openConsole(billhook);
  await button(page, "Replay").click();
  expect(await outcome(page)).toMatch(new RegExp(`^bad: Replay ${id} It failed again.+data.object.items`));
});

test("a replay to an app that is slow to answer shows the result when it comes", async () => {
  const { billhook, s, cus, app } = await setUp();
  await billhook.api("DELETE", `/v1/webhook-endpoints/${app.id}`);
  let answer = async () => 503;
  await billhook.receiver({ events: ["customer.updated"], answer: () => answer() });
  s.subscribe(cus, "price_pro", owned("org_1"));
  await billhook.send().then(() => billhook.advance(ALL_RETRIES));
  const { page } = await openConsole(billhook);
  await openTab(page, "Deliveries");
  const slow = gate();
  answer = () => slow.opened.then(() => 200);
  await button(page, "Replay").click();
  await page.getByText("Waiting for the receiver's answer").waitFor();
  await page.getByRole("cell", { name: "pending" }).waitFor();
  slow.open();
  // The page's own refresh comes after 30 s.
  await page.getByRole("cell", { name: "delivered" }).waitFor({ timeout: 20_000 });
  expect(await outcome(page)).toMatch(/^good: .+ Delivered: HTTP 200/);
});

test("a double-click on Pause pauses, however slow it is", async () => {
  const { billhook, app } = await setUp();
  const { page } = await openConsole(billhook);
  await openTab(page, "Receivers");
  await button(page, "Pause").dblclick();
  await outcome(page);
  await button(page, "Resume").click();
  await outcome(page);

  await button(page, "Pause").click();
  await page.locator('button[aria-disabled="false"]', { hasText: "Resume" }).waitFor();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  expect(await outcome(page)).toMatch(/Paused/);
  const { logs } = await read(billhook, `/v1/audit?resourceId=${app.id}`);
  expect(
    logs
      .map(({ action }) => action.split(".")[1])
      .filter((verb) => /pause|resume/.test(verb))
      .sort(),
  ).toEqual(["pause", "pause", "resume"]);
  expect((await read(billhook, `/v1/webhook-endpoints/${app.id}`)).endpoint.status).toBe("paused");
});

test("a row's Replay acts once, and no other row slides under the pointer", async () => {
  const { page, statuses } = await afterOutage(3);
  await openFailed(page);
  await button(page, "Replay").first().dblclick();
  await page.getByText("No longer in this list").waitFor();
  await page.mouse.down();
  await page.mouse.up();
  expect(await outcome(page)).toMatch(/^good/);
  expect(await statuses()).toEqual(["delivered", "failed", "failed"]);
});

test("focus and scroll stay after Enter on a row's button, and after going back", async () => {
  const { page } = await afterOutage(25);
  await openFailed(page);
  const row = page.locator("tbody tr").nth(22);
  const place = (control) => control.evaluate((element) => [element === document.activeElement, window.scrollY]);
  await button(row, "Replay").focus();
  const before = await place(button(row, "Replay"));
  expect(before[1]).toBeGreaterThan(0);
  await page.keyboard.press("Enter");
  await row.getByText("No longer in this list").waitFor();
  await page.getByText("Delivered: HTTP 200").waitFor();
  await loaded(page);
  expect(await place(button(row, "Replay"))).toEqual(before);
  await outcome(page);

  const link = page.getByRole("link", { name: await page.locator("tbody tr bdi").last().innerText(), exact: true });
  await link.focus();
  const left = await place(link);
  await page.keyboard.press("Enter");
  await card(page, "Timeline").waitFor();
  await page.goBack();
  await link.waitFor();
  await loaded(page);
  expect(await place(link)).toEqual([true, expect.closeTo(left[1], -2)]);
  await page.keyboard.press("Enter");
  await card(page, "Timeline").waitFor();
});

test("a receiver that recovers works again, and one that is paused is paused", async () => {
  const { page } = await afterOutage(28);
  await button(page, "Send test").click();
  await outcome(page);
  expect(await textOf(card(page, "Needs attention"))).toContain("Works again, 28 to replay");
  await openTab(page, "Receivers");
  expect(await textOf(page.locator("tbody"))).toMatch(/recovered Works again, 28 to replay/);
  await button(page, "Pause").click();
  await outcome(page);
  await openTab(page, "Overview");
  const attention = await textOf(card(page, "Needs attention"));
  expect(attention).toContain("Paused, 0 waiting and 28 to replay");
  expect(attention).not.toMatch(/retried|failing/i);
});
