// Plays a day with an outage, and keeps a picture of each view in .cache/screenshots. The manual has two of them.
import { expect, test } from "vitest";
import { credits, MINUTE, owned, setUp } from "../../support/billhook.ts";
import { findCustomer, loaded, openConsole, openTab } from "./support.ts";

const SIGN_UPS_BY_HOUR = [4, 5, 4, 3, 2, 2, 1, 1, 1, 1, 1, 2, 2, 3, 4, 6, 7, 9, 8, 7, 8, 6, 7, 5];

async function playDay() {
  let down = false;
  const fine = { statusCode: 200, error: null, response: null };
  const broken = { statusCode: 503, error: "HTTP 503", response: "upstream connect error" };
  const http = async ({ receiver }) => (down && receiver.address.includes("crm") ? broken : fine);
  const { billhook, app, s } = await setUp({ now: Date.parse("2026-03-09T15:10:00Z"), transports: { http } });
  await billhook.api("DELETE", `/v1/webhook-endpoints/${app.id}`);
  const register = (body) => billhook.api("POST", "/v1/webhook-endpoints/register", body);
  await register({ url: "https://app.example.com/billing" });
  await register({ url: "https://crm.example.com/hooks", events: ["subscription.updated"] });
  const payer = s.customer(
    { name: "Example Ltd", email: "billing@example.com", ...owned("org_example") },
    "customer.created",
  );
  for (const [hour, signUps] of SIGN_UPS_BY_HOUR.entries()) {
    down = hour >= 20;
    for (let n = 0; n < signUps; n++) {
      const customer = s.customer();
      const invoice = s.invoice(customer, s.subscribe(customer, "price_pro", owned(`org_${hour}${n}`)));
      s.finalize(invoice);
      s.pay(invoice);
    }
    if (hour === 16) s.refund(s.checkout(payer, credits("org_example")), 1000);
    if (hour === 17) s.dispute(s.checkout(payer, credits("org_example")));
    if (hour === 18) s.emit("customer.subscription.updated", { id: s.id("sub"), object: "subscription", items: 7 });
    if (hour === 22) s.subscribe(payer, "price_pro_2026", owned("org_example"));
    await billhook.send(s.take(), { atOnce: true });
    await billhook.advance((hour < 23 ? 60 : 5) * MINUTE);
    s.wait(3600);
  }
  const customerId = "org_example";
  await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId, amount: 340 });
  const grant = { customerId, idempotencyKey: "1", key: "api-calls", amount: 500, reason: "Sorry for the outage" };
  await billhook.api("POST", "/v1/grants", grant);
  await billhook.settle();
  return billhook;
}

test("every view keeps its statuses and buttons in view, in a wide, a dark and a narrow window", async () => {
  const { page } = await openConsole(await playDay(), { deviceScaleFactor: 1.5 });

  async function photograph(name: string) {
    for (const [variant, width, colorScheme] of [
      ["-narrow", 420, "light"],
      ["-medium", 900, "light"],
      ["-dark", 1360, "dark"],
      ["", 1360, "light"],
    ] as const) {
      await page.setViewportSize({ width, height: 660 });
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `.cache/screenshots/${name}${variant}.png`, fullPage: true });
      expect(await page.evaluate(() => document.documentElement.scrollWidth), name + variant).toBe(width);
      const outOfView = await page.locator("main :is(.badge, button):visible").evaluateAll((all) =>
        all
          .filter((each) => {
            const [box, room] = [each, each.closest(".card, main")].map((element) => element.getBoundingClientRect());
            return box.left < room.left || box.right > room.right;
          })
          .map((each) => each.textContent),
      );
      expect(outOfView, name + variant).toEqual([]);
    }
  }

  await photograph("overview");
  for (const tab of ["Customers", "Receivers", "Audit log", "Events", "Deliveries"]) {
    await openTab(page, tab);
    await photograph(tab.toLowerCase().replace(" ", "-"));
  }
  await page.getByRole("link", { name: "subscription.updated" }).first().click();
  await page.getByRole("heading", { name: "Body" }).waitFor();
  await photograph("delivery");
  await page.locator(".facts").getByRole("link", { name: /^evt_/ }).click();
  await page.getByRole("heading", { name: "What Stripe sent" }).waitFor();
  await loaded(page);
  await photograph("event");
  await findCustomer(page, "billing@example.com");
  await page
    .getByText(/[5-9] attempts/)
    .first()
    .click();
  await page.getByText("upstream connect error").first().waitFor();
  await photograph("customer");
  await page
    .getByText(/[5-9] attempts/)
    .first()
    .click();
  await page.setViewportSize({ width: 1360, height: 1660 });
  await page.screenshot({ path: ".cache/screenshots/console-customer.png" });
});
