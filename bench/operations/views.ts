// Opens each view of the console once, in a browser, and waits until it is drawn.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import type { Stopwatch } from "../figures.ts";
import type { Subjects } from "./subjects.ts";

export async function timeViews(stopwatch: Stopwatch, subjects: Subjects, page: Page): Promise<void> {
  const views = {
    Events: "events",
    Deliveries: "deliveries",
    Receivers: "receivers",
    "A customer": `customer?id=${subjects.customerId}`,
    "An event": `event?id=${subjects.eventId}`,
    "A delivery": `delivery?id=${subjects.failedDeliveryId()}`,
    Overview: "",
  };
  for (const [name, address] of Object.entries(views)) {
    const open = (hash: string): Promise<unknown> =>
      new Promise((drawn) => {
        const view = document.getElementById("view") as HTMLElement;
        new MutationObserver(() => requestAnimationFrame(drawn)).observe(view, { childList: true });
        location.hash = hash;
      });
    await stopwatch.time(name, () => page.evaluate(open, `/${address}`));
    assert.deepEqual(await page.getByRole("alert").allInnerTexts(), []);
  }
}
