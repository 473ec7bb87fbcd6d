// What each part of the client is built on. Its types come from the route table, so no published type may import it.
import type { CallName, InputOf, OutputOf } from "../../api/calls.ts";
import { GuapocadoValidationError, requireId, requireWhole } from "../common/errors.ts";
import { type GuapAdapter, invalidate } from "./adapter.ts";
import { type Api, connect } from "./request.ts";
import type { CustomerScopedOptions, GuapocadoClientOptions } from "./types.ts";

const MAX_PAGE = 100;

type ListName = { [Name in CallName]: OutputOf<Name> extends { nextCursor: string | null } ? Name : never }[CallName];

export interface ClientCore {
  call: Api;
  /** Follows a list's pages, to its end or to `limit` rows. */
  list<Name extends ListName, Row>(
    name: Name,
    input: InputOf<Name>,
    rowsOf: (page: OutputOf<Name>) => readonly Row[],
    limit?: number,
  ): Promise<Row[]>;
  /** The customer that a call names, or else the client's own. */
  customerOf(scope?: CustomerScopedOptions): string;
  /** Gives a call's answer, once the adapter has been told what it may have changed. With no key, that is anything. */
  changing<Answer>(change: { customerId: string; key?: string }, call: Promise<Answer>): Promise<Answer>;
  adapter: GuapAdapter;
}

export function createCore(options: GuapocadoClientOptions): ClientCore {
  const call = connect(options);
  const { adapter = {} } = options;
  return {
    call,
    adapter,
    async list<Name extends ListName, Row>(
      name: Name,
      input: InputOf<Name>,
      rowsOf: (page: OutputOf<Name>) => readonly Row[],
      limit?: number,
    ): Promise<Row[]> {
      const wanted = limit === undefined ? Number.POSITIVE_INFINITY : requireWhole("limit", limit, 1);
      const rows: Row[] = [];
      let cursor: string | undefined;
      do {
        const page = await call(name, { ...input, cursor, limit: Math.min(MAX_PAGE, wanted - rows.length) });
        rows.push(...rowsOf(page));
        cursor = (page as { nextCursor: string | null }).nextCursor ?? undefined;
      } while (cursor && rows.length < wanted);
      return rows;
    },
    customerOf(scope = {}): string {
      // Text in its place would otherwise answer for the default customer, or spend with no key.
      if (typeof scope !== "object") {
        throw new GuapocadoValidationError("options must be an object, such as { customerId }");
      }
      return requireId("customerId", scope.customerId ?? options.customerId);
    },
    // Also after a failure, which may have changed it, or shown that what is held is out of date.
    changing: (change, answer) => answer.finally(() => invalidate(adapter, change)),
  };
}
