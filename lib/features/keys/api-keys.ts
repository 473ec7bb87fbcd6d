// API keys. Only their hashes are stored; the keys are random enough to need no salt.
import { randomBytes } from "node:crypto";
import { digest } from "../../billing/common/digest.ts";
import { SECOND_MS } from "../../billing/common/time.ts";
import type { Context, Mode, Secrets } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { readSingleton, type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import { KEY_KINDS, type KeyKind } from "./callers.ts";

export interface ApiKey {
  id: string;
  kind: KeyKind;
  name: string;
  hash: string;
  /** The key's last four characters. */
  hint: string;
  createdAt: number;
  /** Set only for an initial key, whose record has to stay so that it is not enrolled again. */
  revokedAt: number | null;
  /** The deployment was given it at birth. */
  initial: boolean;
}

const MAX_KEYS = 500;
const CACHE_MS = 30 * SECOND_MS;
const PREFIXES: Record<KeyKind, string> = { server: "sk_", support: "hk_", read: "rk_", client: "ck_" };

export const apiKeys: Singleton<ApiKey[]> = singleton("keys", []);

/** By the secrets port, which every copy of a process's context shares. */
const caches = new WeakMap<Secrets, { keys: ApiKey[]; at: number }>();

/** An initial key may be any text. */
const kindOf = (key: string): KeyKind => KEY_KINDS.find((kind) => key.startsWith(PREFIXES[kind])) ?? "server";

/**
 * Functions of format 1 take any key but a client's for a server key, and run during a deploy or after a rollback.
 * They compare bare digests, so no text at all can match the hash of a newer kind.
 */
function hashOf(key: string): string {
  const kind = kindOf(key);
  return kind === "server" || kind === "client" ? digest(key, 64) : `${kind}:${digest(key, 64)}`;
}

export const generateKey = (kind: KeyKind, mode: Mode): string =>
  `${PREFIXES[kind]}guap_${mode}_${randomBytes(24).toString("hex")}`;

function describe(key: string, name: string, createdAt: number, initial: boolean): ApiKey {
  const hash = hashOf(key);
  const id = `key_${digest(hash, 16)}`;
  return { id, kind: kindOf(key), name, hash, hint: key.slice(-4), createdAt, revokedAt: null, initial };
}

async function updateKeys(context: Context, change: (keys: ApiKey[]) => ApiKey[]): Promise<ApiKey[]> {
  const keys = await updateSingleton(context, apiKeys, change);
  caches.delete(context.secrets);
  return keys;
}

/** Stores the hashes of the initial keys, and forgets initial keys that have been replaced. */
export async function enrolInitialKeys(context: Context): Promise<ApiKey[]> {
  const initial = (await context.secrets.initialKeys()).map((key) =>
    describe(key, "initial", context.clock.now(), true),
  );
  return updateKeys(context, (keys) => [
    ...keys.filter((key) => !key.initial || key.revokedAt || initial.some(({ hash }) => hash === key.hash)),
    ...initial.filter(({ hash }) => !keys.some((key) => key.hash === hash)),
  ]);
}

export async function createKey(context: Context, kind: KeyKind, name: string): Promise<ApiKey & { key: string }> {
  const key = generateKey(kind, context.settings.mode);
  const created = describe(key, name, context.clock.now(), false);
  await updateKeys(context, (keys) => {
    if (keys.some(({ id }) => id === created.id)) return keys;
    if (keys.length >= MAX_KEYS) {
      throw new RefusedError("conflict", `There are ${MAX_KEYS} keys already. Revoke one first`);
    }
    return [...keys, created];
  });
  return { ...created, key };
}

export async function revokeKey(context: Context, id: string): Promise<void> {
  await updateKeys(context, (keys) => {
    const key = keys.find((each) => each.id === id && !each.revokedAt);
    if (!key) throw new RefusedError("not_found", "There is no such key");
    const others = keys.filter((each) => each !== key);
    if (key.kind === "server" && !others.some(({ kind, revokedAt }) => kind === "server" && !revokedAt)) {
      throw new RefusedError("conflict", "This is the last server key. Create another first");
    }
    return key.initial ? [...others, { ...key, revokedAt: context.clock.now() }] : others;
  });
}

/** A known key costs no read while the cache is fresh. An unknown one is looked for again, as it may be new. */
async function findKey(context: Context, isWanted: (key: ApiKey) => boolean): Promise<ApiKey | undefined> {
  const at = context.clock.now();
  const cache = caches.get(context.secrets);
  const cached = cache && at - cache.at < CACHE_MS && cache.keys.find(isWanted);
  if (cached) return cached;
  const keys = await readSingleton(context.store, apiKeys);
  caches.set(context.secrets, { keys, at });
  return keys.find(isWanted);
}

const ifWorking = (key: ApiKey | undefined): ApiKey | null => (key && !key.revokedAt ? key : null);

export const workingKeyById = async (context: Context, id: string): Promise<ApiKey | null> =>
  ifWorking(await findKey(context, (key) => key.id === id));

export async function workingKey(context: Context, presented: string): Promise<ApiKey | null> {
  const hash = hashOf(presented);
  const isPresented = (key: ApiKey): boolean => key.hash === hash;
  const known = await findKey(context, isPresented);
  if (known) return ifWorking(known);
  const isInitial = (await context.secrets.initialKeys()).some((initial) => hashOf(initial) === hash);
  return isInitial ? ifWorking((await enrolInitialKeys(context)).find(isPresented)) : null;
}
