// The console's page.
import { type FunctionComponent, render, type VNode } from "preact";
import { own } from "../../billing/common/collections.ts";
import { Header, Outcomes } from "./frame.tsx";
import { Card } from "./parts/layout.tsx";
import { useCell } from "./state/cell.ts";
import { type Query, route, useRestoredPlace, useTitle } from "./state/route.ts";
import { Audit } from "./views/audit.tsx";
import { Customer } from "./views/customer.tsx";
import { Customers, Search } from "./views/customers.tsx";
import { Deliveries, Delivery } from "./views/deliveries.tsx";
import { Event, Events } from "./views/events.tsx";
import { Mail } from "./views/mail.tsx";
import { Overview } from "./views/overview.tsx";
import { Receivers } from "./views/receivers.tsx";

const VIEWS: Record<string, FunctionComponent<Query>> = {
  "": Overview,
  customers: Customers,
  search: Search,
  customer: Customer,
  events: Events,
  event: Event,
  deliveries: Deliveries,
  delivery: Delivery,
  receivers: Receivers,
  audit: Audit,
  mail: Mail,
};

function NoView(): VNode {
  useTitle("No such view");
  return <Card title="There is no such view" />;
}

function App(): VNode {
  const { view, query, visit } = useCell(route);
  const View = own(VIEWS, view) ?? NoView;
  // Preact would take these two for its own.
  const { ref: _ref, key: _key, ...props } = query;
  useRestoredPlace(visit);
  return (
    <>
      <Header view={view} />
      <main class="stack">
        <View key={query.id} {...props} />
      </main>
      <Outcomes />
    </>
  );
}

render(<App />, document.body);
