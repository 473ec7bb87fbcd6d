// The API takes any text as a customer's id, so a slip would give something to a customer who does not exist.
import type { Api } from "../common/api-client.ts";
import { note } from "../common/output.ts";

async function ownerOfEmail(api: Api, text: string): Promise<string | undefined> {
  if (!text.includes("@")) return undefined;
  const { customers } = await api("GET /v1/customers", { q: text, limit: 1 });
  return customers[0]?.id;
}

/** Refuses a known customer's email or Stripe id. A new id is allowed, since they may not have paid or spent yet. */
export async function checkRecipient(api: Api, customerId: string): Promise<void> {
  const { match } = await api("GET /v1/search", { id: customerId });
  const ownerId = match?.customerId ?? (await ownerOfEmail(api, customerId));
  if (ownerId === undefined) note(`billhook has not seen the customer ${customerId} before. Check the id.`);
  else if (ownerId !== customerId) throw new Error(`${customerId} belongs to the customer ${ownerId}. Give that id.`);
}
