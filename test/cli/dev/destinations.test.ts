import { expect, it } from "vitest";
import { credits, owned } from "../../support/billhook.ts";
import { paidInvoice } from "../../support/reacting.ts";
import { startDev } from "./with-destinations.ts";

const FAILS_ONCE = `import type { EventHandler } from "billhook";
let calls = 0;
export const handler: EventHandler<"purchase.completed"> = ({ data }) => {
  if (++calls === 1) throw new Error("not yet");
  console.log("granted to", data.purchase.customerId);
};`;

it("dev runs a handler, says what it only logs, and shows mail in the console", async () => {
  const { s, send, printed, output } = startDev(FAILS_ONCE);
  const cus = s.customer(owned("org"), "customer.created");
  s.checkout(cus, credits("org"));
  paidInvoice(s, cus, null);
  await send();
  await printed(/grants threw Error: not yet\n.*grants\.ts[\s\S]*granted to org/);
  await printed(/only logged for analytics: purchase.completed/);
  await printed(/only logged for python: purchase.completed/);
  await printed(/receipt for org is not sent/);
  expect(output()).toMatch(
    /grants runs grants.ts in this process\n.*python is only logged.*\n.*analytics is only logged/,
  );

  const [, url, token] = await printed(/Console +(\S+)#token=(\w+)/);
  expect((await fetch(`${url}api/mail`)).status).toBe(401);
  const { mail } = await (await fetch(`${url}api/mail`, { headers: { "x-billhook-console": token } })).json();
  expect(mail).toMatchObject([{ to: "zoe@example.com", subject: "[Test] Your receipt from Acme" }]);
  const page = await fetch(`${url}mail/${mail[0].id}`);
  expect(await page.text()).toBe(mail[0].html);
  expect(page.headers.get("content-security-policy")).toMatch(/^sandbox; default-src 'none'/);
  expect((await fetch(`${url}mail/0`)).status).toBe(404);
});

it("dev outlives a handler that forgets an await", async () => {
  const { s, send, printed } = startDev('export const handler = () => void Promise.reject({ code: "stray" });');
  s.checkout(s.customer(), credits("org"));
  await send();
  await printed(/Nothing caught this.*stray/s);
  paidInvoice(s, s.customer(owned("later"), "customer.created"), null);
  await send();
  await printed(/receipt for later is not sent/);
});

it.each([
  ["export const other = 1;", /"grants", .*grants.ts, exports no function called handler/],
  ['throw new Error("no database");', /"grants", .*grants.ts, cannot be loaded: no database/],
])("dev does not start with the handler %s", async (source, problem) => {
  const { ended, output } = startDev(source);
  expect([(await ended)[0], output()]).toEqual([1, expect.stringMatching(problem)]);
});
