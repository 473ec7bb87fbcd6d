// The sync engine on its default settings, behind the thinnest HTTP server.
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const [folder, databaseUrl, stripeWebhookSecret] = process.argv.slice(2);
const requirePeer = createRequire(`${folder}/`);
const { StripeSync, runMigrations } = requirePeer("@supabase/stripe-sync-engine");
const Stripe = requirePeer("stripe");

const stripeSecretKey = "sk_test_bench";
await runMigrations({ databaseUrl, schema: "stripe", logger: { info() {}, error: console.error } });
const sync = new StripeSync({ poolConfig: { connectionString: databaseUrl }, stripeSecretKey, stripeWebhookSecret });

const server = createServer((request, response) => {
  // Its one call to Stripe is for a Checkout Session's line items, and this server stands in for Stripe.
  if (request.url?.includes("/line_items")) return void response.end('{"object":"list","data":[],"has_more":false}');
  /** @type {Buffer[]} */
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", async () => {
    await sync.processWebhook(Buffer.concat(chunks), request.headers["stripe-signature"]);
    response.end('{"received":true}');
  });
});
await once(server.listen(0, "127.0.0.1"), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
sync.stripe = new Stripe(stripeSecretKey, { host: "127.0.0.1", port, protocol: "http", telemetry: false });
process.send?.(port);
