import { isAtLeast, type KeyKind } from "../../../features/keys/callers.ts";
import { useCall } from "./resources.ts";

/** Whether the console's key is strong enough. The API decides; this only keeps the page from offering what it refuses. */
export function useMay(weakest: KeyKind): boolean {
  const { data } = useCall("GET /v1/caller", {});
  return data !== undefined && isAtLeast(data.kind, weakest);
}
