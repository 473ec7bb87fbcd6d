import { bodyOf, type GatewayEvent, type GatewayResult } from "../lib/aws/gateway-events.ts";
import { basicPorts, reporting } from "../lib/aws/runtime.ts";
import { secretsManagerVault } from "../lib/aws/secrets-client.ts";
import { systemClock } from "../lib/engine/system-clock.ts";
import { ingest } from "../lib/pipeline/ingest/ingest.ts";

const vault = secretsManagerVault(systemClock);
const context = basicPorts(async () => vault);

export const handler = reporting("ingest", async (event: GatewayEvent): Promise<GatewayResult> => {
  const { status, body } = await ingest(context, bodyOf(event), event.headers["stripe-signature"]);
  return { statusCode: status, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
});
