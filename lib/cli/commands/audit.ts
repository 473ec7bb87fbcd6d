import type { Command } from "commander";
import { auditDetails } from "../../features/operations/wording.ts";
import { show, table } from "../common/output.ts";
import { followPages, type ListOptions, moreLine, remote, when, withListOptions } from "./common.ts";

type Options = ListOptions & { customer?: string; action?: string; resource?: string; actor?: string };

const OUTCOME_NOTES = { succeeded: "", failed: " (failed midway)", unknown: " (outcome unknown)" };

export function addAuditCommand(program: Command): void {
  remote<Options>(
    withListOptions(program.command("audit"))
      .description("list who changed what, newest first")
      .option("--customer <id>", "only changes to this customer")
      .option("--action <action>", "only these, such as grant.create")
      .option("--resource <id>", "only changes to this")
      .option("--actor <id>", "only changes made with the key that has this id"),
    async (api, options) => {
      const { customer: customerId, action, resource: resourceId, actor: actorId } = options;
      const filter = { customerId, action, resourceId, actorId };
      const page = await followPages("logs", (paging) => api("GET /v1/audit", { ...filter, ...paging }), options);
      const lines = table(
        page.logs,
        {
          when: ({ createdAt }) => when(createdAt),
          key: ({ actorLabel }) => actorLabel,
          action: ({ action, outcome }) => action + OUTCOME_NOTES[outcome],
          customer: (log) => log.customerId,
          resource: (log) => log.resourceId,
          details: (log) => auditDetails(log) || null,
        },
        "No changes.",
      );
      show(options, page, () => [...lines, ...moreLine(page)]);
    },
  );
}
