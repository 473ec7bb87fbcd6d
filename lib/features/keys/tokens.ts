// A token lets a browser read one customer for a short time. Nothing is stored for it: it is signed with the stored hash
// of the server key that asked for it, so it costs no read, and ends when that key is revoked.
import { createHmac, timingSafeEqual } from "node:crypto";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { type ApiKey, workingKeyById } from "./api-keys.ts";

export interface TokenClaims {
  customerId: string;
  /** Epoch milliseconds. */
  expiresAt: number;
}

const PREFIX = "ct_guap_";
const TOKEN = /^(?<signed>ct_guap_(?:test|live)_(?<keyId>key_\w{16})\.(?<claims>[\w-]+))\.(?<signature>[\w-]{43})$/;

const signatureOf = ({ hash }: ApiKey, text: string): string =>
  createHmac("sha256", hash).update(text).digest("base64url");

export const isToken = (presented: string): boolean => presented.startsWith(PREFIX);

export async function issueToken(context: Context, keyId: string, claims: TokenClaims): Promise<string> {
  const key = await workingKeyById(context, keyId);
  if (!key) throw new RefusedError("conflict", "The key was revoked just now");
  const encoded = Buffer.from(JSON.stringify(claims)).toString("base64url");
  const signed = `${PREFIX}${context.settings.mode}_${keyId}.${encoded}`;
  return `${signed}.${signatureOf(key, signed)}`;
}

/** Null unless a working server key issued it. It may have expired. */
export async function readToken(context: Context, token: string): Promise<(TokenClaims & { key: ApiKey }) | null> {
  const { signed, keyId, claims, signature } = TOKEN.exec(token)?.groups ?? {};
  if (!signed || !keyId || !claims || !signature) return null;
  const key = await workingKeyById(context, keyId);
  // The holder of any other kind of key could work out its hash, and sign for themselves.
  if (key?.kind !== "server") return null;
  if (!timingSafeEqual(Buffer.from(signature), Buffer.from(signatureOf(key, signed)))) return null;
  return { ...JSON.parse(Buffer.from(claims, "base64url").toString()), key };
}
