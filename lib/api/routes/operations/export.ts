import * as z from "zod/mini";
import { EXPORT_KINDS, MAX_EXPORT_PAGE } from "../../../features/export/columns.ts";
import { isExportPlace, readExportPage } from "../../../features/export/pages.ts";
import { nextCursor, paging } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";

export const exportRoute = route({
  method: "GET",
  path: "/v1/export/:kind",
  summary: "Every row of one kind, in no order. A page may be short or empty and still go on",
  openTo: "read",
  input: () =>
    z.strictObject({
      kind: z.enum(EXPORT_KINDS),
      limit: z._default(z.coerce.number().check(z.int(), z.minimum(1), z.maximum(MAX_EXPORT_PAGE)), MAX_EXPORT_PAGE),
      cursor: paging(isExportPlace).cursor,
    }),
  output: () => z.object({ rows: z.array(z.record(z.string(), z.unknown())), nextCursor: textOrNull() }),
  async handle({ kind, limit, cursor }, context) {
    const page = await readExportPage(context, kind, { limit, after: cursor });
    return { rows: page.rows.map((row) => ({ ...row })), nextCursor: nextCursor(page) };
  },
});
