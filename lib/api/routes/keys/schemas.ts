import * as z from "zod/mini";
import { KEY_KINDS } from "../../../features/keys/callers.ts";
import type * as views from "../../../features/keys/views.ts";
import type { Shape } from "../../http/outputs.ts";

export const keyFields = (): Shape<views.KeyView> => ({
  id: z.string(),
  kind: z.enum(KEY_KINDS),
  name: z.string(),
  hint: z.string(),
  createdAt: z.string(),
});
