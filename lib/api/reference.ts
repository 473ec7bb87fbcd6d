// Describes the routes as the manual's tables. No function loads it.
import { isDeepStrictEqual } from "node:util";
import { weakestCallerOf } from "./http/authorize.ts";
import * as outputs from "./http/outputs.ts";
import type { Route } from "./http/route.ts";
import { pathOf, schemaOf } from "./openapi.ts";
import { ROUTE_GROUPS } from "./route-table.ts";
import { balance } from "./routes/usage/schemas.ts";

type Schema = ReturnType<typeof schemaOf>;

/** Answers that the events page describes field by field. */
const SNAPSHOTS = {
  balance: schemaOf(balance()),
  customer: schemaOf(outputs.customer()),
  subscription: schemaOf(outputs.subscription()),
};

const code = (words: readonly string[]): string => (words.length ? `\`${words.join(", ")}\`` : "");

const fieldsOf = ({ properties = {}, required = [] }: Schema): string[] =>
  Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`));

function inputOf(route: Route): string {
  const segments = route.path.split("/");
  return code(fieldsOf(schemaOf(route.input())).filter((field) => !segments.includes(`:${field}`)));
}

function outputOf(route: Route): string {
  const schema = schemaOf(route.output());
  if (schema.type === "boolean") return "`true` or `false`";
  for (const [name, snapshot] of Object.entries(SNAPSHOTS)) {
    const shared = Object.entries(snapshot.properties ?? {});
    if (!shared.every(([field, type]) => isDeepStrictEqual(type, schema.properties?.[field]))) continue;
    const more = fieldsOf(schema).filter((field) => !fieldsOf(snapshot).includes(field));
    return `The [${name}](events.md#${name})${more.length ? `, with ${code(more)}` : ""}`;
  }
  return code(fieldsOf(schema));
}

function rowOf(route: Route): string {
  const status = route.status ? "202: " : route.isPending ? "200, or 202 while pending: " : "";
  const cells = [
    `\`${route.method} ${pathOf(route)}\`<br>${route.summary}.`,
    weakestCallerOf(route),
    inputOf(route),
    status + outputOf(route),
    route.audit ? code([route.audit.action]) : "",
  ];
  return `| ${cells.join(" | ")} |`;
}

const HEAD = ["| Route | Key | In | Out | Audited as |", "| --- | --- | --- | --- | --- |"];

/** Fills in the table under each group's marker. */
export const withRouteTables = (page: string): string =>
  Object.entries<readonly Route[]>(ROUTE_GROUPS).reduce(
    (text, [group, routes]) =>
      text.replace(
        new RegExp(`(?<=<!-- routes: ${group} -->\n)[^]*?(?=<!-- end -->)`),
        () => `\n${[...HEAD, ...routes.map(rowOf)].join("\n")}\n\n`,
      ),
    page,
  );
