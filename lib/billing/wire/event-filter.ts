import type { EventFilter, EventType } from "./wire.ts";

export const unionOfFilters = (a: EventFilter, b: EventFilter): EventFilter =>
  a === "*" || b === "*" ? "*" : [...new Set([...a, ...b])];

export const filterTakes = (filter: EventFilter, type: EventType): boolean => filter === "*" || filter.includes(type);
