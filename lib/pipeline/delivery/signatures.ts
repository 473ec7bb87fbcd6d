// An attempt is signed twice over: as Guapocado does it, and by the Standard Webhooks specification.
import { createHmac } from "node:crypto";
import { SECOND_MS } from "../../billing/common/time.ts";

const SECRET_PREFIX = "whsec_";

const hmac = (key: string | Buffer, text: string): Buffer => createHmac("sha256", key).update(text).digest();

export function signatureHeader(body: string, secrets: readonly string[], now: number): string {
  const t = Math.floor(now / SECOND_MS);
  const signatures = secrets.map((secret) => `v1=${hmac(secret, `${t}.${body}`).toString("hex")}`);
  return `t=${t},${signatures.join(",")}`;
}

export function signatureHeaders(
  eventId: string,
  body: string,
  secrets: readonly string[],
  now: number,
): Record<string, string> {
  const timestamp = String(Math.floor(now / SECOND_MS));
  const keys = secrets.map((secret) => Buffer.from(secret.slice(SECRET_PREFIX.length), "base64"));
  const signatures = keys.map((key) => `v1,${hmac(key, `${eventId}.${timestamp}.${body}`).toString("base64")}`);
  return {
    "guapocado-signature": signatureHeader(body, secrets, now),
    "webhook-id": eventId,
    "webhook-timestamp": timestamp,
    "webhook-signature": signatures.join(" "),
  };
}
