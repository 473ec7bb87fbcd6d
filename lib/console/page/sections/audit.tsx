import type { VNode } from "preact";
import type { AuditLog } from "../../../billing/wire/audit.ts";
import { auditDetails } from "../../../features/operations/wording.ts";
import { type Columns, Table } from "../parts/lists.tsx";
import { Badge, CustomerLink, Link, Muted, Time } from "../parts/text.tsx";

const COLUMNS: Columns<AuditLog> = {
  When: ({ createdAt }) => <Time at={createdAt} />,
  Action: ({ action, outcome }) => (
    <>
      <Link view="audit" query={{ action }}>
        {action}
      </Link>{" "}
      {outcome !== "succeeded" && <Badge word={outcome} />}
    </>
  ),
  Key: ({ actorId, actorLabel, keyType }) => (
    <>
      <Link view="audit" query={{ actorId }}>
        <bdi>{actorLabel}</bdi>
      </Link>{" "}
      <Muted>{keyType}</Muted>
    </>
  ),
  About: ({ customerId, resourceId }) => (
    <div class="line">
      <CustomerLink id={customerId} />
      {resourceId !== customerId && <code>{resourceId}</code>}
    </div>
  ),
  Details: (log) => <bdi>{auditDetails(log)}</bdi>,
};

export const AuditTable = ({ logs }: { logs: AuditLog[] }): VNode => (
  <Table rows={logs} keyOf={({ id }) => id} columns={COLUMNS} whenEmpty="Nothing has been changed through the API." />
);
