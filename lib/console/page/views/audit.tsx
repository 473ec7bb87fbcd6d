import type { VNode } from "preact";
import { Card, Loaded } from "../parts/layout.tsx";
import { Pager } from "../parts/lists.tsx";
import { Link } from "../parts/text.tsx";
import { AuditTable } from "../sections/audit.tsx";
import { useCall } from "../state/resources.ts";
import { type Query, useTitle } from "../state/route.ts";

export function Audit({ action, actorId, customerId, cursor }: Query): VNode {
  useTitle("Audit log");
  const page = useCall("GET /v1/audit", { action, actorId, customerId, cursor });
  const filter = action ?? actorId ?? customerId;
  const aside = filter && (
    <span>
      Only <code>{filter}</code> · <Link view="audit">Show all</Link>
    </span>
  );
  return (
    <Card title="Audit log" aside={aside}>
      <Loaded from={page}>{({ logs }) => <AuditTable logs={logs} />}</Loaded>
      <Pager next={page.data?.nextCursor} />
    </Card>
  );
}
