/** Marks what billhook has created in Stripe. It changes nothing that lacks this. */
export const MANAGED = { managed_by: "billhook" } as const;

export const isManaged = ({ metadata }: { metadata: Record<string, string> | null }): boolean =>
  metadata?.managed_by === MANAGED.managed_by;
