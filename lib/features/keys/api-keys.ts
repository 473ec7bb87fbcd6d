// API keys. Only their hashes are stored; the keys are random enough to need no salt.
import { randomBytes } from "node:crypto";
import { digest } from "../../billing/common/digest.ts";
import { SECOND_MS } from "../../billing/common/time.ts";
import type { Context, Mode } from "../../engine/ports.ts";
import { readSingleton, type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import { RefusedError } from "../../engine/store/errors.ts";
import type { Caller, KeyKind } from "./callers.ts";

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

export const apiKeys: Singleton<ApiKey[]> = singleton("keys", []);

const caches = new WeakMap<Context, { keys: ApiKey[]; at: number }>();

const hashOf = (key: string): string => digest(key, 64);

export const generateKey = (kind: KeyKind, mode: Mode): string =>
  `${kind === "server" ? "sk" : "ck"}_guap_${mode}_${randomBytes(24).toString("hex")}`;

function describe(key: string, name: string, createdAt: number, initial: boolean): ApiKey {
  const [hash, kind] = [hashOf(key), key.startsWith("ck_") ? ("client" as const) : ("server" as const)];
  return { id: `key_${digest(hash, 16)}`, kind, name, hash, hint: key.slice(-4), createdAt, revokedAt: null, initial };
}

async function updateKeys(context: Context, change: (keys: ApiKey[]) => ApiKey[]): Promise<ApiKey[]> {
  const keys = await updateSingleton(context, apiKeys, change);
  caches.delete(context);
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
    if (keys.length >= MAX_KEYS)
      throw new RefusedError("conflict", `There are ${MAX_KEYS} keys already. Revoke one first`);
    return [...keys.filter(({ id }) => id !== created.id), created];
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
export async function callerOf(context: Context, presented: string): Promise<Caller | null> {
  const hash = hashOf(presented);
  const find = (keys: ApiKey[]): ApiKey | undefined => keys.find((key) => key.hash === hash);
  const at = context.clock.now();
  const cache = caches.get(context);
  let key = cache && at - cache.at < CACHE_MS ? find(cache.keys) : undefined;
  if (!key) {
    const keys = await readSingleton(context.store, apiKeys);
    caches.set(context, { keys, at });
    key = find(keys);
  }
  if (!key && (await context.secrets.initialKeys()).some((initial) => hashOf(initial) === hash)) {
    key = find(await enrolInitialKeys(context));
  }
  return key && !key.revokedAt ? { kind: key.kind, keyId: key.id, keyName: key.name } : null;
}
