import { read, setUp } from "../support/billhook.ts";

export async function setUpApi(options = {}) {
  const system = await setUp(options);
  const { billhook } = system;
  const post = (path: string, body: object) => billhook.api("POST", `/v1/${path}`, body);
  const get = (path: string) => read(billhook, `/v1/${path}${path.includes("?") ? "&" : "?"}customerId=acme`);
  const meter = (action: string, fields: object, key = "api-calls") =>
    post(`usage/${key}/${action}`, { customerId: "acme", ...fields });

  return {
    ...system,
    post,
    get,
    meter,
    travelTo: (time: string) => billhook.skip(Date.parse(time) - billhook.clock.now()),
    consume: (amount: number, idempotencyKey?: string) => meter("consume", { amount, idempotencyKey }),
    balance: (key = "api-calls") => get(`usage/${key}/balance`),
  };
}
