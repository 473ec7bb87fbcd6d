// Calls to the API, typed by the route table, for the SDK, the CLI and the console. It loads no route.
import { type HttpMethod, hasBody, type RouteOf } from "./http/route.ts";
import type { TableRoute } from "./route-table.ts";

type CallOf<Each> =
  Each extends RouteOf<infer Method, infer Path, infer Input, infer Output, infer Sent>
    ? string extends Path
      ? never
      : { name: `${Method} ${Path}`; input: unknown extends Sent ? Input : Sent; output: Output }
    : never;

type Calls = { [Call in CallOf<TableRoute> as Call["name"]]: Call };

/** A route's method and path, such as `GET /v1/keys` or `DELETE /v1/keys/:id`. */
export type CallName = keyof Calls;
/** The path's parameters together with the other fields. */
export type InputOf<Name extends CallName> = Calls[Name]["input"];
export type OutputOf<Name extends CallName> = Calls[Name]["output"];

export type Call = <Name extends CallName>(name: Name, input: InputOf<Name>) => Promise<OutputOf<Name>>;

export interface EncodedCall {
  method: HttpMethod;
  path: string;
  /** With no leading "?". */
  query: string;
  body: string | undefined;
}

/** Fields that are undefined are left out. */
export function encodeCall(name: CallName, input: object): EncodedCall {
  const [method, pattern] = name.split(" ") as [HttpMethod, string];
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = pattern.replace(/:(\w+)/g, (_, parameter: string) => {
    const value = fields.get(parameter);
    fields.delete(parameter);
    return encodeURIComponent(value);
  });
  if (hasBody(method)) return { method, path, query: "", body: JSON.stringify(Object.fromEntries(fields)) };
  return { method, path, query: String(new URLSearchParams([...fields])), body: undefined };
}
