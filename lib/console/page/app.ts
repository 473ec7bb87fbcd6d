// The console's page. The address after "#/" names a view and its query.
import type { About } from "../protocol.ts";
import { byId, type Child, h, withAttributes } from "./dom.ts";
import { badge, card, empty, link } from "./parts.ts";
import { get, keepToken, type Query, queryText } from "./session.ts";
import { customerView } from "./views/customer.ts";
import { deliveriesView, deliveryView } from "./views/deliveries.ts";
import { eventsView, eventView } from "./views/events.ts";
import { mailView } from "./views/mail.ts";
import { overview } from "./views/overview.ts";
import { receiversView } from "./views/receivers.ts";

interface View {
  name: string;
  /** A view with a tab is in the menu. */
  tab?: string;
  draw(query: Query): Promise<Child>;
}

const VIEWS: View[] = [
  { name: "", tab: "Overview", draw: overview },
  { name: "events", tab: "Events", draw: eventsView },
  { name: "deliveries", tab: "Deliveries", draw: deliveriesView },
  { name: "receivers", tab: "Receivers", draw: receiversView },
  { name: "mail", tab: "Mail", draw: mailView },
  { name: "customer", draw: customerView },
  { name: "event", draw: eventView },
  { name: "delivery", draw: deliveryView },
];

const REFRESH_MS = 60_000;

let latestDraw = 0;
let hasOutbox = false;

function drawTabs(current: string): void {
  const tabs = VIEWS.filter(({ name, tab }) => tab && (name !== "mail" || hasOutbox)).map(({ name, tab }) =>
    withAttributes(link(name, {}, tab), { "aria-current": String(name === current) }),
  );
  byId("nav").replaceChildren(...tabs);
}

async function contentOf(name: string, query: Query): Promise<Child> {
  try {
    const view = VIEWS.find((each) => each.name === name);
    if (!view) throw new Error("There is no such view");
    const [about, content] = await Promise.all([get<About>("/about"), view.draw(query)]);
    byId("about").replaceChildren(h("span.muted", about.deployment), badge(about.mode));
    hasOutbox = about.hasOutbox ?? false;
    return content;
  } catch (error) {
    return withAttributes(card("This cannot be shown", null, empty((error as Error).message)), { role: "alert" });
  }
}

const disclosures = (within: HTMLElement): HTMLDetailsElement[] => [...within.querySelectorAll("details")];

async function draw(): Promise<void> {
  keepToken();
  const turn = ++latestDraw;
  const [name = "", query = ""] = location.hash.replace(/^#\/?/, "").split("?");
  drawTabs(name);
  const main = withAttributes(byId("view"), { "aria-busy": "true" });
  const content = h("div.stack", await contentOf(name, Object.fromEntries(new URLSearchParams(query))));
  if (turn !== latestDraw) return;
  drawTabs(name);
  const opened = disclosures(main).flatMap(({ open, dataset }) => (open ? [dataset.key] : []));
  for (const details of disclosures(content)) details.open = opened.includes(details.dataset.key);
  withAttributes(main, { "aria-busy": "false" }).replaceChildren(content);
}

/** Not while somebody is selecting an id to copy, or is on a control with the keyboard. */
const isUndisturbing = (): boolean =>
  !document.hidden && !String(getSelection()) && !byId("view").querySelector(":focus-visible");

byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  const id = String(new FormData(event.target as HTMLFormElement).get("id"));
  location.hash = `/customer?${queryText({ id: id.trim() })}`;
});
window.addEventListener("hashchange", () => draw().then(() => window.scrollTo(0, 0)));
window.addEventListener("redraw", draw);
window.setInterval(() => isUndisturbing() && draw(), REFRESH_MS);
await draw();
