// Tables, their filters and their pages.
import type { ComponentChildren, VNode } from "preact";
import { spaced } from "../../../features/operations/wording.ts";
import { type Query, route } from "../state/route.ts";
import { RowContext, useHeldRows } from "./held-rows.ts";
import { Empty } from "./layout.tsx";
import { Link, Muted } from "./text.tsx";

/** By heading. The column with an empty heading has the buttons. */
export type Columns<Row> = Record<string, (row: Row) => ComponentChildren>;

interface TableProps<Row> {
  rows: readonly Row[];
  keyOf(row: Row): string;
  columns: Columns<Row>;
  whenEmpty: string;
}

/** Of a row that has left the list, only what names it is still true. */
function cellOf<Row>(columns: Columns<Row>, heading: string, row: Row, isGone: boolean): ComponentChildren {
  const isNaming = Object.keys(columns).indexOf(heading) < 2;
  if (!isGone || isNaming || heading === "") return columns[heading]?.(row);
  return heading === "Status" && <Muted>No longer in this list</Muted>;
}

export function Table<Row>({ rows, keyOf, columns, whenEmpty }: TableProps<Row>): VNode {
  const held = useHeldRows(rows, keyOf);
  if (!held.length) return <Empty>{whenEmpty}</Empty>;
  const headings = Object.keys(columns);
  return (
    <table class={headings.length > 4 ? "wide" : undefined}>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {held.map((state) => (
          <RowContext.Provider key={state.key} value={state}>
            <tr>
              {headings.map((heading) => (
                <td key={heading} data-heading={heading}>
                  {cellOf(columns, heading, state.row, state.isGone)}
                </td>
              ))}
            </tr>
          </RowContext.Provider>
        ))}
      </tbody>
    </table>
  );
}

/** The query of this view with other filters, and so from its first page. */
export const refiltered = (change: Query): Query => ({
  ...route.value.query,
  cursor: undefined,
  earlier: undefined,
  ...change,
});

/** Links to this view, one for each value of a parameter. */
export function Choices(props: { name: string; labels: [value: string, label: string][]; current: string }): VNode {
  return (
    <div class="choices">
      {props.labels.map(([value, label]) => (
        <Link
          key={value}
          view={route.value.view}
          query={refiltered({ [props.name]: value })}
          isCurrent={value === props.current}
        >
          {label}
        </Link>
      ))}
    </div>
  );
}

export function FilterChoices({ name, values }: { name: string; values: readonly string[] }): VNode {
  const labels = values.map((value): [string, string] => [value, spaced(value)]);
  return <Choices name={name} labels={[["", "all"], ...labels]} current={route.value.query[name] ?? ""} />;
}

/** A cursor leads only onward, so the address keeps those of the pages before. */
export function Pager(props: { next: string | null | undefined; labels?: [back: string, on: string] }): VNode | null {
  const { view, query } = route.value;
  const [back, on] = props.labels ?? ["Newer", "Older"];
  const earlier = query.earlier?.split(".") ?? [];
  if (!props.next && !query.cursor) return null;
  const before = { ...query, cursor: earlier.at(-1), earlier: earlier.slice(0, -1).join(".") };
  const after = {
    ...query,
    cursor: props.next ?? undefined,
    earlier: [...earlier, query.cursor ?? []].flat().join("."),
  };
  return (
    <footer>
      <span>
        {query.cursor && (
          <Link view={view} query={before}>
            ← {back}
          </Link>
        )}
      </span>
      <span>
        {props.next && (
          <Link view={view} query={after}>
            {on} →
          </Link>
        )}
      </span>
    </footer>
  );
}

/** A value from the address, if it is one of those that the API takes. */
export const oneOf = <Value extends string>(values: readonly Value[], given: string | undefined): Value | undefined =>
  values.find((value) => value === given);
