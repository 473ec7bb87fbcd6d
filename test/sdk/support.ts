import { createGuapLocal, createGuapocadoClient, createMemoryGuapStore, type GuapStore } from "billhook/sdk";
import { signatureHeader } from "../../lib/pipeline/delivery/signatures.ts";
import { setUp } from "../support/billhook.ts";

/** A promise that the test settles. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/**
 * The real system, with a recorder in the app's place, so that a test chooses which process gets which event and when.
 * Each `process` has its own `createGuapLocal` on the one store.
 */
export async function setUpProcesses(store: GuapStore = createMemoryGuapStore(), options = {}) {
  const { billhook, app, s, cus } = await setUp(options);
  const connection = { apiUrl: billhook.url, apiKey: billhook.serverKey };
  const errors = [];

  const signed = (body: string, secret = app.signingSecret) =>
    new Request(app.url, {
      method: "POST",
      body,
      headers: { "guapocado-signature": signatureHeader(body, [secret], Date.now()) },
    });

  function process(more = {}) {
    const local = createGuapLocal({
      ...connection,
      store,
      webhook: { publicUrl: app.url },
      now: billhook.clock.now,
      onError: (error, context) => errors.push({ error, ...context }),
      ...more,
    });
    const calls = [];
    const wire = { afterAnswer: async () => {} };
    const client = createGuapocadoClient({
      ...connection,
      customerId: "acme",
      adapter: local.adapter,
      async fetch(url, init) {
        calls.push(new URL(url).pathname);
        const response = await fetch(url, init);
        await wire.afterAnswer();
        return response;
      },
    });
    const post = async (event) => (await local.handler()(signed(JSON.stringify(event)))).status;
    async function postAll(events) {
      const statuses = [];
      for (const event of events) statuses.push(await post(event));
      return statuses;
    }
    return { local, client, calls, wire, post, postAll };
  }

  /** Sends Stripe's new events, and gives the domain events that have come since the last call. */
  async function emitted(type?: string) {
    await billhook.send();
    await billhook.settle();
    const events = app.events();
    app.deliveries.length = 0;
    return events.filter((event) => !type || event.type === type);
  }

  return { billhook, app, s, cus, connection, errors, signed, process, emitted };
}
