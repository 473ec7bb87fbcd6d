// What a customer may do, and why. A balance adds up, part by part.
import type { VNode } from "preact";
import type { UsageBalance } from "../../../billing/wire/usage.ts";
import { balanceNotes, explainParts, sourceText, valueText } from "../../../features/operations/entitlement-wording.ts";
import type { CustomerReport, EntitlementView } from "../../../features/operations/views.ts";
import { numberText } from "../../../features/operations/wording.ts";
import { Card } from "../parts/layout.tsx";
import { type Columns, Table } from "../parts/lists.tsx";
import { Badge, Muted, Time } from "../parts/text.tsx";

const COLUMNS: Columns<EntitlementView> = {
  Key: ({ key }) => <b>{key}</b>,
  Now: (each) => (each.type === "feature" ? <Badge word={valueText(each)} /> : valueText(each)),
  Why: ({ sources }) =>
    sources.length ? (
      sources.map(sourceText).map((text) => <div key={text}>{text}</div>)
    ) : (
      <Muted>nothing grants it</Muted>
    ),
};

function Balance({ meter, balance }: { meter: EntitlementView; balance: UsageBalance }): VNode {
  const rows = explainParts(meter, balance).map(({ label, details, granted, remaining, expiresAt }) => (
    <tr key={`${label} ${expiresAt}`}>
      <td>
        {label}
        {expiresAt && (
          <div class="muted note">
            ends <Time at={expiresAt} />
          </div>
        )}
        {details.map((text) => (
          <div key={text} class="muted note">
            {text}
          </div>
        ))}
      </td>
      <td>{numberText(granted)}</td>
      <td>{numberText(granted - remaining)}</td>
      <td>{numberText(remaining)}</td>
    </tr>
  ));
  return (
    <Card title={meter.key} aside={<b>{valueText(meter)}</b>}>
      {!balance.unlimited && rows.length > 0 && (
        <table class="sum">
          <thead>
            <tr>
              <th>Part, in the order of spending</th>
              <th>Given</th>
              <th>{balance.held ? "Used or held" : "Used"}</th>
              <th>Left</th>
            </tr>
          </thead>
          <tbody>{rows}</tbody>
          <tfoot>
            <tr>
              <td colSpan={3}>Balance</td>
              <td>{numberText(balance.balance)}</td>
            </tr>
          </tfoot>
        </table>
      )}
      <footer class="muted note">{balanceNotes(balance, meter).join(" ")}</footer>
    </Card>
  );
}

export function Entitlements({ report }: { report: CustomerReport }): VNode {
  const others = report.entitlements.filter(({ balance }) => !balance);
  return (
    <>
      {others.length > 0 && (
        <Card title="Entitlements">
          <Table rows={others} keyOf={({ key }) => key} columns={COLUMNS} whenEmpty="" />
        </Card>
      )}
      {report.entitlements.map(
        (meter) => meter.balance && <Balance key={meter.key} meter={meter} balance={meter.balance} />,
      )}
    </>
  );
}
