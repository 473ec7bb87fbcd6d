// Who is calling the API, and how far each kind of caller is trusted.

export const KEY_KINDS = ["server", "support", "read", "client"] as const;
export type KeyKind = (typeof KEY_KINDS)[number];

/** From the weakest. Each may call what those before it may, though a token only about its own customer. */
export const CALLER_KINDS = ["client", "token", "read", "support", "server"] as const;
export type CallerKind = (typeof CALLER_KINDS)[number];

export interface Caller {
  kind: CallerKind;
  /** For a token, these are of the key that issued it. */
  keyId: string;
  keyName: string;
  /** The one customer that a token may read. */
  customerId?: string;
}

export const isAtLeast = (kind: CallerKind, weakest: CallerKind): boolean =>
  CALLER_KINDS.indexOf(kind) >= CALLER_KINDS.indexOf(weakest);
