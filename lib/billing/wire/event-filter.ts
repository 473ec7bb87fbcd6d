import type { EventFilter } from "./wire.ts";

export const unionOfFilters = (a: EventFilter, b: EventFilter): EventFilter =>
  a === "*" || b === "*" ? "*" : [...new Set([...a, ...b])];
