import { expect, test } from "vitest";
import { startDev } from "../../cli/dev/with-destinations.ts";
import { owned } from "../../support/billhook.ts";
import { paidInvoice } from "../../support/reacting.ts";
import { newPage, openTab, textOf } from "./support.ts";

test("dev's console shows a mail's text and its HTML, and runs nothing in either", async () => {
  const html = "<h1>Thanks, {{name}}</h1><script>document.title = 'ran'</script>";
  const templates = { receipt: { text: "Thanks, {{name}}", html } };
  const { s, send, printed } = startDev("export const handler = () => {};", { templates });
  paidInvoice(s, s.customer({ ...owned("org"), name: "<i>Zoë</i>" }, "customer.created"), null);
  await send();
  await printed(/is not sent/);
  const page = await newPage();
  await page.goto((await printed(/Console +(\S+)/))[1]);
  await page.getByRole("navigation").getByRole("link", { name: "Mail" }).click();
  expect(await page.locator("pre.letter").innerText()).toBe("Thanks, <i>Zoë</i>");
  const [tab] = await Promise.all([page.context().waitForEvent("page"), page.getByText("Open the HTML").click()]);
  expect([await tab.locator("h1").innerText(), await tab.title()]).toEqual(["Thanks, <i>Zoë</i>", ""]);
});

test("mail can be filtered, and its delivery names the recipient", async () => {
  const { s, send, printed } = startDev("export const handler = () => {};");
  for (const id of ["ann", "bob"]) {
    const email = `${id}@example.com`;
    const invoice = s.invoice(s.customer({ ...owned(id), email }, "customer.created"), null, { customer_email: email });
    s.pay(invoice);
  }
  await send();
  await printed(/is not sent[\s\S]+is not sent/);
  const page = await newPage();
  await page.goto((await printed(/Console +(\S+)/))[1]);
  await openTab(page, "Mail");
  await page.getByLabel("Filter the mail").pressSequentially("BOB@");
  await page.getByText("1 of 2 shown").waitFor();
  expect(await textOf(page.locator(".facts"))).toContain("To bob@example.com");
  await openTab(page, "Deliveries");
  await page.getByRole("cell", { name: "Mail to ann@example.com" }).waitFor();
});
