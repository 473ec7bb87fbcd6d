// An endpoint of Stripe's API is data: its path, the kind of object whose permission it takes, and its parameters.
import type Stripe from "stripe";
import { listOf } from "../state/fields.ts";
import { noSuch } from "../state/refusal.ts";
import type { Kind, ObjectOf, Reference, State } from "../state/state.ts";
import { type Form, fields, integerIn, type Reader, type Shape, text, timestamp } from "./form.ts";

export interface Endpoint {
  /** Such as `POST /v1/prices/:id`. */
  signature: string;
  kind: Kind;
  /** Checks the parameters, and gives the work that is left to do. */
  prepare(form: Form, id: string): (state: State) => object;
}

export function endpoint<Params extends object>(
  signature: string,
  kind: Kind,
  shape: NoInfer<Shape<Params>>,
  run: (state: State, params: Params, id: string) => object,
): Endpoint {
  const read = fields<Params>(shape as Shape<Extract<Params, object>>);
  return {
    signature,
    kind,
    prepare(form, id): (state: State) => object {
      const params = read(form, "");
      return (state) => run(state, params, id);
    },
  };
}

export const retrieval = (path: string, kind: Kind): Endpoint =>
  endpoint(`GET ${path}/:id`, kind, {}, (state, _, id) => state.get(kind, id));

export const paging: Shape<Stripe.PaginationParams> = { limit: integerIn(1, 100), starting_after: text };

export function pageOf<Item extends { id: string }>(
  all: Item[],
  { limit = 10, starting_after }: Stripe.PaginationParams,
  url: string,
  isWanted: (item: Item) => boolean = () => true,
): Stripe.ApiList<Item> {
  const start = starting_after ? all.findIndex(({ id }) => id === starting_after) + 1 : 0;
  if (starting_after && !start) throw noSuch("object", starting_after, "starting_after");
  const found: Item[] = [];
  for (const item of all.slice(start)) {
    if (isWanted(item)) found.push(item);
    if (found.length > limit) break;
  }
  return listOf(found, url, limit);
}

type Range = Stripe.RangeQueryParam | number;

const bounds = fields<Stripe.RangeQueryParam>({ gt: timestamp, gte: timestamp, lt: timestamp, lte: timestamp });
const range: Reader<Range> = (value, param) => (typeof value === "string" ? timestamp : bounds)(value, param);

function isWithin(time: number, wanted: Range = {}): boolean {
  if (typeof wanted === "number") return time === wanted;
  const { gt = -1, gte = 0, lt = Infinity, lte = Infinity } = wanted;
  return time > gt && time >= gte && time < lt && time <= lte;
}

interface Listed {
  created?: number;
  date?: number;
  test_clock?: Reference | null;
}

type ListParams = Stripe.PaginationParams & { created?: Range };

/** Says whether an object passes one filter. A filter with none of these compares the field of its name. */
export type Filters<Params, Item> = {
  [Name in keyof Params]?: (item: Item, wanted: Params[Name]) => boolean;
};

/** A test clock's objects are listed only for a customer, a subscription or the clock. */
export function listing<K extends Kind, Params extends ListParams>(
  path: string,
  kind: K,
  shape: Shape<Params>,
  filters: Filters<Params, ObjectOf<K>> = {},
): Endpoint {
  const readers = { ...shape, ...paging, created: range } as Shape<Params>;
  return endpoint<Params>(`GET ${path}`, kind, readers, (state, params) => {
    const names = Object.keys(shape) as (keyof Params & keyof ObjectOf<K>)[];
    const isScoped = ["customer", "subscription", "invoice", "test_clock"].some((name) => Object.hasOwn(params, name));
    const passes = (item: ObjectOf<K>, name: (typeof names)[number]): boolean =>
      filters[name]?.(item, params[name]) ?? (params[name] === undefined || Object.is(item[name], params[name]));
    return pageOf(state.all(kind), params, path, (item) => {
      const { created, date = 0, test_clock } = item as Listed;
      const isVisible = isScoped || !test_clock;
      return isVisible && isWithin(created ?? date, params.created) && names.every((name) => passes(item, name));
    });
  });
}
