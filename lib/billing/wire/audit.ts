/** One change that was made through the API. */
export interface AuditLog {
  id: string;
  /** The type of resource, then a verb: `grant.create`. */
  action: string;
  actorType: "api_key";
  /** The id of the key that made the call. */
  actorId: string;
  /** That key's name. */
  actorLabel: string;
  keyType: "server" | "support";
  mode: "test" | "live";
  resourceType: string;
  resourceId: string | null;
  customerId: string | null;
  requestId: string;
  /** `failed`: it answered with an error after it had changed something. `unknown`: it is running, or broke off. */
  outcome: "succeeded" | "failed" | "unknown";
  /** What was asked for. Of an erased customer's entries, only ids, keys, times and amounts remain. */
  metadata: Record<string, unknown>;
  createdAt: string;
}

export type AuditFilter = Partial<Record<"action" | "resourceType" | "resourceId" | "actorId" | "customerId", string>>;

export interface AuditPage {
  logs: AuditLog[];
  hasMore: boolean;
  nextCursor?: string;
}
