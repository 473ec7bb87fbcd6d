// Who is calling the API, and how far each kind of caller is trusted.

/** From the weakest. Each may call what those before it may, though a token only about its own customer. */
export const CALLER_KINDS = ["client", "token", "read", "support", "server"] as const;
export type CallerKind = (typeof CALLER_KINDS)[number];

export type KeyKind = Exclude<CallerKind, "token">;

export type Caller = { kind: KeyKind; keyId: string; keyName: string } | { kind: "token"; customerId: string };

export const isAtLeast = (kind: CallerKind, weakest: CallerKind): boolean =>
  CALLER_KINDS.indexOf(kind) >= CALLER_KINDS.indexOf(weakest);
