// The list of customers, and the search, which goes straight to what it finds when that is one thing.
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { matchText } from "../../../features/operations/wording.ts";
import { type ListedCustomer, type Match, STANDINGS } from "../../../features/search/views.ts";
import { AssignTo } from "../actions/fixes.tsx";
import { Card, Empty, Loaded } from "../parts/layout.tsx";
import { type Columns, FilterChoices, oneOf, Pager, refiltered, Table } from "../parts/lists.tsx";
import { Badge, CustomerLink, Link, Time } from "../parts/text.tsx";
import { type Resource, useCall } from "../state/resources.ts";
import { addressOf, go, type Query, useTitle } from "../state/route.ts";

const PAGER_LABELS: [string, string] = ["Previous", "Next"];

const ASSIGNABLE: Match["kind"][] = ["stripe_customer", "subscription", "purchase", "invoice", "payment"];

const COLUMNS: Columns<ListedCustomer> = {
  Customer: ({ id }) => <CustomerLink id={id} />,
  Name: ({ name }) => name && <bdi>{name}</bdi>,
  Email: ({ email }) => email && <bdi>{email}</bdi>,
  Plan: ({ planKey }) => planKey,
  Status: ({ status }) => status && <Badge word={status} />,
  "First seen": ({ createdAt }) => createdAt && <Time at={createdAt} />,
};

const CustomerTable = (page: { customers: ListedCustomer[]; nextCursor: string | null }): VNode => (
  <Table
    rows={page.customers}
    keyOf={({ id }) => id}
    columns={COLUMNS}
    whenEmpty={page.nextCursor ? "None among these few hundred." : "No customers."}
  />
);

function PlanChoice({ plan = "" }: Query): VNode {
  const plans = useCall("GET /v1/plans", {}).data?.plans ?? [];
  const keys = plans.filter(({ config }) => config.pricing?.mode !== "one_time").map(({ key }) => key);
  return (
    <select
      aria-label="Plan"
      value={plan}
      onChange={({ currentTarget }) => go(addressOf("customers", refiltered({ plan: currentTarget.value })))}
    >
      {[...new Set(["", ...keys, plan])].map((key) => (
        <option key={key} value={key}>
          {key || "All plans"}
        </option>
      ))}
    </select>
  );
}

export function Customers({ plan, status, cursor }: Query): VNode {
  useTitle("Customers");
  const page = useCall("GET /v1/customers", { plan, status: oneOf(STANDINGS, status), cursor });
  const filters = (
    <div class="buttons">
      <PlanChoice plan={plan} />
      <FilterChoices name="status" values={STANDINGS} />
    </div>
  );
  return (
    <Card title="Customers" aside={filters}>
      <Loaded from={page}>{(found) => <CustomerTable {...found} />}</Loaded>
      <Pager next={page.data?.nextCursor} labels={PAGER_LABELS} />
    </Card>
  );
}

function onlyResult(match: Match | null, customers: ListedCustomer[]): string | undefined {
  if (match?.kind === "event" || match?.kind === "delivery") return addressOf(match.kind, { id: match.id });
  if (match?.kind === "receiver") return addressOf("deliveries", { endpointId: match.id });
  const [id, another] = new Set([match?.customerId ?? [], customers.map((each) => each.id)].flat());
  if (id === undefined || another !== undefined) return undefined;
  return addressOf("customer", { id, found: match && match.kind !== "customer" ? match.id : undefined });
}

const freshOf = <Data,>({ data, isLoading, error }: Resource<Data>): Data | undefined =>
  isLoading || error ? undefined : data;

export const Miss = ({ text }: { text: string }): VNode => (
  <Empty>
    Nothing matches{" "}
    <b>
      <bdi>{text}</bdi>
    </b>
    . The search takes a whole email, the start of a name, or any id.
    <br />
    If it is your app's id of someone who has neither paid nor spent,{" "}
    <Link view="customer" query={{ id: text, isNew: "true" }}>
      open it as a new customer
    </Link>
    .
  </Empty>
);

export function Search({ q = "", cursor }: Query): VNode {
  useTitle(`Search for ${q}`);
  const found = useCall("GET /v1/search", { id: q });
  const page = useCall("GET /v1/customers", { q, cursor });
  const [match, customers] = [freshOf(found)?.match, freshOf(page)?.customers];
  const target = match !== undefined && customers && !cursor ? onlyResult(match, customers) : undefined;
  useLayoutEffect(() => void (target && location.replace(target)), [target]);

  function results({ match }: { match: Match | null }, list: Parameters<typeof CustomerTable>[0]): VNode {
    if (list.customers.length || list.nextCursor || cursor) return <CustomerTable {...list} />;
    if (!match) return <Miss text={q} />;
    return (
      <Empty>
        {matchText(match)}{" "}
        {match.customerId === null && ASSIGNABLE.includes(match.kind) && <AssignTo stripeId={match.id} />}
      </Empty>
    );
  }

  return (
    <Card title="Search">
      <Loaded from={found}>{(byId) => <Loaded from={page}>{(list) => results(byId, list)}</Loaded>}</Loaded>
      <Pager next={page.data?.nextCursor} labels={PAGER_LABELS} />
    </Card>
  );
}
