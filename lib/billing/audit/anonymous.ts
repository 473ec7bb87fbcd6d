/** Fields whose text billhook, Stripe or the config chose. An app may put anything in an `idempotencyKey`. */
const IMPERSONAL = /^(id|key|kind|mode|status|interval|when|(?!idempotency)\w+(Id|Key|At))$/;

/** An audit entry's metadata, less whatever could be personal data. */
export function anonymousMetadata(metadata: Record<string, unknown>): Record<string, unknown> {
  const stays = ([field, value]: [string, unknown]): boolean =>
    typeof value === "number" || typeof value === "boolean" || (typeof value === "string" && IMPERSONAL.test(field));
  return Object.fromEntries(Object.entries(metadata).filter(stays));
}
