import type { BillingConfig } from "../../billing/catalogue/config.ts";
import type { BillingConfigSource } from "../../billing/catalogue/define.ts";
import { GuapocadoAuthError } from "../common/errors.ts";
import { createGuapocadoClient } from "./client.ts";
import type { CustomerClient, CustomerClientOptions, GuapocadoClient } from "./types.ts";

/** Reads one customer, with tokens that the app's server makes. It asks for another when one has expired. */
export function createCustomerClient<Config extends BillingConfigSource = BillingConfig>({
  getToken,
  ...connection
}: CustomerClientOptions): CustomerClient<Config> {
  type Client = GuapocadoClient<Config>;
  let current: Promise<Client> | undefined;

  async function connect(): Promise<Client> {
    const { token, customerId } = await getToken();
    return createGuapocadoClient<Config>({ ...connection, apiKey: token, customerId });
  }

  /** Reads that overlap share one token, and one request for the next. */
  async function attempt<Answer>(read: (client: Client) => Promise<Answer>): Promise<Answer> {
    current ??= connect();
    const used = current;
    let hasToken = false;
    try {
      const client = await used;
      hasToken = true;
      return await read(client);
    } catch (error) {
      if (current === used && (!hasToken || error instanceof GuapocadoAuthError)) current = undefined;
      throw error;
    }
  }

  const withToken = <Answer>(read: (client: Client) => Promise<Answer>): Promise<Answer> =>
    attempt(read).catch((error) => (error instanceof GuapocadoAuthError ? attempt(read) : Promise.reject(error)));

  return {
    has: (key) => withToken((client) => client.has(key)),
    limit: (key) => withToken((client) => client.limit(key)),
    usage: { balance: (key) => withToken((client) => client.usage.balance(key)) },
    plans: { list: () => withToken((client) => client.plans.list()) },
    subscription: { current: () => withToken((client) => client.subscription.current()) },
    subscriptions: { list: (options) => withToken((client) => client.subscriptions.list(options)) },
    purchases: { list: (options) => withToken((client) => client.purchases.list(options)) },
    invoices: { list: (options) => withToken((client) => client.invoices.list(options)) },
  };
}
