import { read } from "../../support/billhook.ts";
import { openShop } from "./shop.ts";

export async function bought(things: "purchases" | "subscriptions", productKey: string, fields = {}, buyer = {}) {
  const shop = await openShop();
  await shop.buy(productKey, fields, buyer);
  const [{ id }] = (await read(shop.billhook, `/v1/${things}?customerId=ada`))[things];
  return {
    ...shop,
    id,
    refund: (fields = {}) =>
      shop.billhook.api("POST", `/v1/${things}/${id}/refunds`, { idempotencyKey: "first", ...fields }),
    refunded: () =>
      shop.stripe
        .all("refund")
        .map(({ amount }) => amount)
        .reverse(),
  };
}

export const isRefund = ({ method, path }) => method === "POST" && path === "/v1/refunds";
