// The pieces that views are made of.
import { type Child, h, withAttributes } from "./dom.ts";
import { type Query, queryText, redrawSoon, toast } from "./session.ts";

export type Tone = "good" | "warn" | "bad" | "plain";

const TONES: Record<Exclude<Tone, "plain">, string[]> = {
  good: ["completed", "delivered", "active", "trialing", "paid", "healthy", "on"],
  warn: ["received", "pending", "retrying", "paused", "past_due", "incomplete", "open", "partially_refunded"],
  bad: ["failed", "failing", "unpaid", "uncollectible", "unknown", "live"],
};

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function badge(word: string, tone?: Tone): HTMLElement {
  const known = Object.entries(TONES).find(([, words]) => words.includes(word))?.[0];
  return h(`span.badge.${tone ?? known ?? "plain"}`, word.replaceAll("_", " "));
}

export const code = (text: string): HTMLElement => h("code", text);

export const muted = (...children: Child[]): HTMLElement => h("span.muted", children);

export const link = (view: string, query: Query, ...children: Child[]): HTMLElement =>
  withAttributes(h("a", children), { href: `#/${view}?${queryText(query)}` });

export const customerLink = (id: string | null): Child => id && link("customer", { id }, h("bdi", id));

export const eventLink = (id: string): HTMLElement => link("event", { id }, code(id));

export const clockTime = (iso: string): HTMLElement =>
  withAttributes(
    h("time", new Date(iso).toLocaleString("en-US", { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" })),
    {
      datetime: iso,
      title: iso,
    },
  );

export function relativeTime(iso: string): HTMLElement {
  const ms = Date.parse(iso) - Date.now();
  const [unit, size] = UNITS.find(([, length]) => Math.abs(ms) >= length) ?? ["second", 1000];
  const time = clockTime(iso);
  time.textContent = new Intl.RelativeTimeFormat("en").format(Math.trunc(ms / size), unit);
  return time;
}

export const card = (title: Child, aside: Child, ...children: Child[]): HTMLElement =>
  h("section.card", h("header", h("h2", title), aside), children);

export const empty = (text: string): HTMLElement => h("p.empty", text);

export function table<Row>(rows: Row[], columns: Record<string, (row: Row) => Child>, whenEmpty: string): HTMLElement {
  if (!rows.length) return empty(whenEmpty);
  const cells = (row: Row): Child => Object.values(columns).map((cellOf) => h("td", cellOf(row)));
  const headings = Object.keys(columns).map((heading) => h("th", heading));
  const body = rows.map((row) => h("tr", cells(row)));
  return h("div.scroll", h("table", h("thead", h("tr", headings)), h("tbody", body)));
}

/** It stays open when the view is drawn again, by its key. */
export const disclosure = (key: string, summary: Child, ...children: Child[]): HTMLElement =>
  withAttributes(h("details", h("summary", summary), children), { "data-key": key });

/** Links to the same view, one for each value of a parameter. */
export function choices(view: string, query: Query, name: string, labels: Record<string, string>): HTMLElement {
  const links = Object.entries(labels).map(([value, label]) =>
    withAttributes(link(view, { ...query, cursor: undefined, [name]: value }, label), {
      "aria-current": String((query[name] ?? "") === value),
    }),
  );
  return h("div.choices", links);
}

export const statusChoices = (view: string, query: Query, statuses: readonly string[]): HTMLElement =>
  choices(view, query, "status", { "": "all", ...Object.fromEntries(statuses.map((status) => [status, status])) });

export const older = (view: string, query: Query, cursor: string | null): Child =>
  cursor && h("footer", link(view, { ...query, cursor }, "Older →"));

/** `act` gives what to tell the user, or nothing if they changed their mind. */
export function button(label: string, act: () => Promise<string | undefined>, isPrimary = false): HTMLElement {
  const element = h(isPrimary ? "button.primary" : "button", label) as HTMLButtonElement;
  element.addEventListener("click", async (event) => {
    event.preventDefault();
    element.disabled = true;
    try {
      const said = await act();
      if (said) toast(said, "good");
      redrawSoon();
    } catch (error) {
      toast((error as Error).message, "bad");
    } finally {
      element.disabled = false;
    }
  });
  return element;
}
