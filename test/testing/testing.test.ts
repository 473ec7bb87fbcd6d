import { verifyGuapocadoSignature } from "billhook/sdk";
import { expect, test } from "vitest";
import { MINUTE, owned, setUp } from "../support/billhook.ts";

test("an app that knows nothing of the virtual clock accepts its deliveries", async () => {
  const { billhook, s, cus } = await setUp({ now: Date.parse("2020-01-01") });
  const app = await billhook.mount(async ({ appUrl }) => {
    const { body } = await billhook.api("POST", "/v1/webhook-endpoints/register", { url: `${appUrl}/hook?a=1` });
    return async (request) => {
      const signed = { payload: await request.text(), signature: request.headers.get("guapocado-signature") };
      const isValid = await verifyGuapocadoSignature({ ...signed, secret: body.signingSecret });
      return new Response(null, { status: isValid && request.url === body.url ? 204 : 401 });
    };
  });
  await billhook.advance(30 * MINUTE);
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  await billhook.send();

  expect(subscription.created * 1000).toBe(Date.parse("2020-01-01T00:30:00Z"));
  expect(app.deliveries.map(({ status }) => status)).toEqual([204, 204, 204]);
  expect(await app.redeliver({ events: [app.deliveries[0].event], copies: 2 })).toEqual([204, 204]);
});
