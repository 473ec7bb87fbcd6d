import * as z from "zod/mini";
import { isoFromMs } from "../../../billing/common/time.ts";
import { readSingleton } from "../../../engine/singletons.ts";
import { type ApiKey, apiKeys, createKey, revokeKey } from "../../../features/keys/api-keys.ts";
import type { KeyView } from "../../../features/keys/views.ts";
import { text } from "../../http/inputs.ts";
import { route } from "../../http/route.ts";
import { keyFields } from "./schemas.ts";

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
    input: () => z.object({ kind: z.enum(["server", "client"]), name: text(100) }),
    output: () => z.object({ ...keyFields(), key: z.string() }),
    async handle({ kind, name }, context) {
      const created = await createKey(context, kind, name);
      return { ...viewOf(created), key: created.key };
    },
  }),
  route({
    method: "DELETE",
    path: "/v1/keys/:id",
    summary: "Revoke an API key, which stops working within 60 s. The last server key cannot be revoked",
    input: () => z.object({ id: text() }),
    output: () => z.object({ id: z.string() }),
    handle: ({ id }, context) => revokeKey(context, id).then(() => ({ id })),
  }),
];
