import { expect, test } from "vitest";
import { deployment } from "../../lib/pipeline/deployment/deployment.ts";
import { setUpDelivery } from "../support/delivery.ts";

test("an audited call that commits does not prepare the deployment again", async () => {
  const { billhook, context } = await setUpDelivery();
  const configure = (purchased: number) =>
    billhook.api("POST", "/v1/entitlements/seats/limit/settings", { customerId: "user_1", purchased });
  await configure(1);
  const get = context.store.get.bind(context.store);
  const keysRead = [];
  context.store.get = (keys, options) => {
    keysRead.push(...keys);
    return get(keys, options);
  };
  expect((await configure(2)).status).toBe(200);
  expect(keysRead).toContainEqual({ pk: "customer#user_1", sk: "record" });
  expect(keysRead).not.toContainEqual(deployment.key);
});
