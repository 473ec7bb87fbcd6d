// The address after "#/" names a view and its query. Going back restores the scroll and the focus.
import { useLayoutEffect } from "preact/hooks";
import { keepToken } from "./api.ts";
import { Cell } from "./cell.ts";
import { refresh } from "./resources.ts";

export type Query = Record<string, string | undefined>;

export interface Route {
  view: string;
  query: Query;
  /** Names its entry in the browser's history. */
  visit: string;
}

interface Place {
  scrollY: number;
  /** The name of the control that had the focus. */
  focused: string | undefined;
}

const places = new Map<string, Place>();

const controls = (): HTMLElement[] => [...document.querySelectorAll<HTMLElement>("main :is(a, button, summary)")];

/** Its own text and the links of its row tell a control from others, even when rows have come and gone. */
function nameOf(control: Element): string {
  const links = control.closest("tr, li, .attention-row")?.querySelectorAll("a") ?? [];
  return JSON.stringify([control.textContent, control.getAttribute("href"), ...[...links].map(({ hash }) => hash)]);
}

export function addressOf(view: string, query: Query = {}): string {
  const search = String(
    new URLSearchParams(Object.entries(query).filter((pair): pair is [string, string] => !!pair[1])),
  );
  return `#/${view}${search && `?${search}`}`;
}

function currentRoute(): Route {
  if (keepToken()) void refresh();
  if (!history.state) history.replaceState(crypto.randomUUID(), "");
  const [view = "", search = ""] = location.hash.replace(/^#\/?/, "").split("?");
  return { view, query: Object.fromEntries(new URLSearchParams(search)), visit: history.state };
}

export const route = new Cell(currentRoute());

history.scrollRestoration = "manual";

window.addEventListener("hashchange", () => {
  const focused = controls().find((control) => control === document.activeElement);
  places.set(route.value.visit, { scrollY, focused: focused && nameOf(focused) });
  route.set(currentRoute());
});

/** Asking for the page that is shown gives fresh figures. */
export function go(address: string): void {
  if (address === (location.hash || "#/")) void refresh();
  else location.hash = address;
}

/** Changes the query, with no new entry in the history. */
export function replaceQuery(query: Query): void {
  history.replaceState(history.state, "", addressOf(route.value.view, query));
  route.set(currentRoute());
}

export function useRestoredPlace(visit: string): void {
  useLayoutEffect(() => {
    const place = places.get(visit);
    const focused = place?.focused ? controls().find((control) => nameOf(control) === place.focused) : undefined;
    focused?.focus({ preventScroll: true });
    window.scrollTo(0, place?.scrollY ?? 0);
  }, [visit]);
}

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = `${title} · billhook`;
  }, [title]);
}
