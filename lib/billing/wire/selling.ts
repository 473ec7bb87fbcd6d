// What apps see of selling. It imports nothing, so that the SDK can share it.

export interface Plan {
  id: string;
  key: string;
  name: string;
  config: { pricing?: unknown; entitlements: Record<string, unknown> };
}
