import { createGuapocadoClient, type GuapocadoClient } from "billhook/sdk";
import type config from "@/billing.config";
import { setting } from "./setting";

export type Config = typeof config;

export const connection = (): { apiUrl: string; apiKey: string } => ({
  apiUrl: setting("BILLHOOK_URL"),
  apiKey: setting("BILLHOOK_SERVER_KEY"),
});

/** A client holds no connection, so each request can make its own. */
export const billingFor = (customerId?: string): GuapocadoClient<Config> =>
  createGuapocadoClient<Config>({ ...connection(), customerId });
