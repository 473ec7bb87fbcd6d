import { paymentsOf } from "../billing/collection.ts";
import { listOf } from "../state/fields.ts";
import { invalid } from "../state/refusal.ts";
import type { ApiObject, Kind, State } from "../state/state.ts";

const INCLUDED_ITEMS = 10;
const MAX_DEPTH = 4;

/** The lists that an object has only when they are asked for. */
function included(state: State, owner: ApiObject, field: string): unknown[] | undefined {
  if (owner.object === "checkout.session" && field === "line_items") return state.lineItems.get(owner.id) ?? [];
  if (owner.object === "invoice" && field === "payments") return paymentsOf(state, owner);
  if (owner.object !== "charge" || field !== "refunds") return undefined;
  return state.all("refund").filter(({ charge }) => charge === owner.id);
}

/** A copy of the answer, with an object for each id on these paths. `onRead` hears of each kind that is fetched. */
export function expand(state: State, answer: object, paths: readonly string[], onRead: (kind: Kind) => void): unknown {
  function fetched(id: string, path: string): ApiObject {
    const object = state.findById(id);
    if (!object) throw invalid(`This property cannot be expanded (${path}).`, { param: "expand" });
    onRead(object.object);
    return object;
  }

  function along(value: unknown, [field, ...rest]: string[], path: string): unknown {
    if (Array.isArray(value)) return value.map((item) => along(item, field ? [field, ...rest] : [], path));
    const owner = typeof value === "string" ? fetched(value, path) : value;
    if (!field || owner === null) return owner;
    const held = (owner as Record<string, unknown>)[field];
    const items = held === undefined ? included(state, owner as ApiObject, field) : undefined;
    if (held === undefined && !items) throw invalid(`This property cannot be expanded (${path}).`, { param: "expand" });
    return { ...owner, [field]: along(items ? listOf(items, "", INCLUDED_ITEMS) : held, rest, path) };
  }

  const tooDeep = paths.find((path) => path.split(".").length > MAX_DEPTH);
  if (tooDeep) throw invalid(`You cannot expand more than ${MAX_DEPTH} levels of a property (${tooDeep}).`);
  return paths.reduce<unknown>((expanded, path) => along(expanded, path.split("."), path), answer);
}
