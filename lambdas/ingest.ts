import { bodyOf, type GatewayEvent, type GatewayResult } from "../lib/aws/gateway-events.ts";
import { basicPorts, reporting } from "../lib/aws/runtime.ts";
import { ingest } from "../lib/pipeline/ingest/ingest.ts";

export const handler = reporting("ingest", async (event: GatewayEvent): Promise<GatewayResult> => {
  const { status, body } = await ingest(basicPorts, bodyOf(event), event.headers["stripe-signature"]);
  return { statusCode: status, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
});
