// Opens each view of the console once, in a browser, and waits until it is drawn.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import type { Stopwatch } from "../figures.ts";
import { emailOf, type Subjects } from "./subjects.ts";

export async function timeViews(stopwatch: Stopwatch, subjects: Subjects, page: Page): Promise<void> {
  const views = {
    Customers: "customers",
    "Customers, past due": "customers?status=past_due",
    "A search by name": "search?q=customer+7",
    "A search by email": `search?q=${emailOf(7)}`,
    "Audit log": "audit",
    Events: "events",
    Deliveries: "deliveries",
    Receivers: "receivers",
    "A customer": `customer?id=${subjects.customerId}`,
    "An event": `event?id=${subjects.eventId}`,
    "A delivery": `delivery?id=${subjects.failedDeliveryId()}`,
    Overview: "",
  };
  for (const [name, address] of Object.entries(views)) {
    // A view is done when two frames in a row find nothing loading, since one answer can lead to another request.
    const open = async (hash: string): Promise<void> => {
      await new Promise((changed) => {
        window.addEventListener("hashchange", changed, { once: true });
        location.hash = hash;
      });
      for (let calm = 0; calm < 2; calm = document.querySelector("[aria-busy=true]") ? 0 : calm + 1) {
        await new Promise(requestAnimationFrame);
      }
    };
    await stopwatch.time(name, () => page.evaluate(open, `/${address}`));
    assert.deepEqual(await page.getByRole("alert").allInnerTexts(), []);
  }
}
