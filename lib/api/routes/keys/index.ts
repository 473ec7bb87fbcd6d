import * as z from "zod/mini";
import { isoFromMs, SECOND_MS } from "../../../billing/common/time.ts";
import { readSingleton } from "../../../engine/singletons.ts";
import { type ApiKey, apiKeys, createKey, revokeKey } from "../../../features/keys/api-keys.ts";
import { CALLER_KINDS } from "../../../features/keys/callers.ts";
import { issueToken } from "../../../features/keys/tokens.ts";
import type { KeyView } from "../../../features/keys/views.ts";
import { customerId, text } from "../../http/inputs.ts";
import * as outputs from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import { keyFields } from "./schemas.ts";

const DEFAULT_TOKEN_SECONDS = 15 * 60;
const MAX_TOKEN_SECONDS = 60 * 60;

const viewOf = ({ id, kind, name, hint, createdAt }: ApiKey): KeyView => ({
  id,
  kind,
  name,
  hint,
  createdAt: isoFromMs(createdAt),
});

export const keysRoutes = [
  route({
    method: "GET",
    path: "/v1/caller",
    summary: "The kind and the name of the key that makes this call, and the deployment's mode",
    openTo: "read",
    input: () => z.object({}),
    output: () => z.object({ kind: z.enum(CALLER_KINDS), name: z.string(), mode: outputs.mode() }),
    handle: (_, { settings: { mode } }, { kind, keyName }) => ({ kind, name: keyName, mode }),
  }),
  route({
    method: "GET",
    path: "/v1/keys",
    summary: "The API keys that work, newest first",
    input: () => z.object({}),
    output: () => z.object({ keys: z.array(z.object(keyFields())) }),
    async handle(_, { store }) {
      const working = (await readSingleton(store, apiKeys)).filter(({ revokedAt }) => !revokedAt);
      return { keys: working.map(viewOf).reverse() };
    },
  }),
  route({
    method: "POST",
    path: "/v1/keys",
    summary: "Create an API key. This is the only time that it is shown",
    input: () => z.object({ kind: keyFields().kind, name: text(100) }),
    output: () => z.object({ ...keyFields(), key: z.string() }),
    audit: { action: "key.create", resourceId: (_, created) => created?.id },
    async handle({ kind, name }, context) {
      const created = await createKey(context, kind, name);
      return { ...viewOf(created), key: created.key };
    },
  }),
  route({
    method: "DELETE",
    path: "/v1/keys/:id",
    summary: "Revoke an API key, which stops working within 60 s. The last server key cannot be revoked",
    audit: { action: "key.revoke" },
    input: () => z.object({ id: text() }),
    output: () => z.object({ id: z.string() }),
    handle: ({ id }, context) => revokeKey(context, id).then(() => ({ id })),
  }),
  route({
    method: "POST",
    path: "/v1/tokens",
    summary: "Make a short-lived token with which a browser can read one customer",
    audit: false,
    input: () =>
      z.strictObject({
        customerId: customerId(),
        ttlSeconds: z._default(z.int().check(z.minimum(1), z.maximum(MAX_TOKEN_SECONDS)), DEFAULT_TOKEN_SECONDS),
      }),
    output: () => z.object({ token: z.string(), customerId: z.string(), expiresAt: z.string() }),
    async handle({ customerId, ttlSeconds }, context, { keyId }) {
      const expiresAt = context.clock.now() + ttlSeconds * SECOND_MS;
      const token = await issueToken(context, keyId, { customerId, expiresAt });
      return { token, customerId, expiresAt: isoFromMs(expiresAt) };
    },
  }),
];
