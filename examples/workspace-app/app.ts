// An app that gates a feature, spends credits, and gives each subscriber one workspace.
import { createGuapocadoClientWithLocal, GuapocadoBalanceError, type GuapStore } from "billhook/sdk";
import { Hono } from "hono";
import type config from "./billing.config.ts";
import type { Database } from "./database.ts";

export interface Dependencies {
  apiUrl: string;
  apiKey: string;
  appUrl: string;
  database: Database;
  /** In production, a Postgres or DynamoDB store. */
  store?: GuapStore;
  /** Gives the signed-in customer, from the app's own session. */
  authenticate(request: Request): string;
  /** It is given a key that is the same on every retry, for a mail service that takes one. */
  sendWelcome(customerId: string, idempotencyKey: string): Promise<void>;
}

export async function createApp(dependencies: Dependencies): Promise<Hono> {
  const { apiUrl, apiKey, appUrl, store, database, authenticate, sendWelcome } = dependencies;
  const billing = createGuapocadoClientWithLocal<typeof config>({
    apiUrl,
    apiKey,
    store,
    webhook: { publicUrl: `${appUrl}/billing/events` },
  });
  await billing.register();

  // If a step throws, the hook runs again from the top, so each step can be repeated.
  async function welcome({ customerId }: { customerId: string }): Promise<void> {
    const workspace = await database.ensureWorkspace(customerId);
    await database.ensureProject(workspace.id, "Getting started");
    await sendWelcome(customerId, `welcome-${workspace.id}`);
  }

  const receive = billing.handler({ onTrialStart: welcome, onSubscribe: welcome });

  return new Hono()
    .all("/billing/events", (c) => receive(c.req.raw))
    .get("/reports", async (c) => {
      const mayRead = await billing.has("reports", { customerId: authenticate(c.req.raw) });
      return mayRead ? c.json({ reports: [] }) : c.json({ error: "Reports come with the Team plan" }, 402);
    })
    .put("/renders/:id", async (c) => {
      const spending = { customerId: authenticate(c.req.raw), idempotencyKey: c.req.param("id") };
      try {
        const { balance } = await billing.usage.consume("renders", 1, spending);
        return c.json({ rendersLeft: balance });
      } catch (error) {
        if (error instanceof GuapocadoBalanceError) return c.json({ error: "Buy a render pack first" }, 402);
        throw error;
      }
    });
}
