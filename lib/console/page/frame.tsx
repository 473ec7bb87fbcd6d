// What stands around every view: the tabs, the search, the age of the figures, and the outcomes of actions.
import type { VNode } from "preact";
import type { About } from "../protocol.ts";
import { Badge, Link, Muted, RelativeTime } from "./parts/text.tsx";
import { useCell } from "./state/cell.ts";
import { closeOutcome, outcomes } from "./state/outcomes.ts";
import { refresh, shown, useCall, usePath } from "./state/resources.ts";
import { addressOf, go } from "./state/route.ts";

const TABS = [
  ["", "Overview"],
  ["customers", "Customers"],
  ["events", "Events"],
  ["deliveries", "Deliveries"],
  ["receivers", "Receivers"],
  ["audit", "Audit log"],
  ["mail", "Mail"],
] as const;

function search(event: SubmitEvent): void {
  event.preventDefault();
  const q = String(new FormData(event.target as HTMLFormElement).get("q")).trim();
  if (q) go(addressOf("search", { q }));
}

/** The age is that of the oldest figure on the page. */
function Freshness(): VNode {
  const resources = useCell(shown);
  const times = resources.flatMap(({ loadedAt }) => loadedAt ?? []);
  const isLoading = resources.some((each) => each.isLoading);
  const hasFailed = resources.some(({ error }) => error);
  return (
    <div class="freshness" aria-busy={isLoading}>
      <span class="spinner" role="img" aria-label="Loading" />
      {times.length > 0 && (
        <span class={hasFailed ? "bad-text" : "muted"}>
          {hasFailed ? "Partly updated" : "Updated"} <RelativeTime at={Math.min(...times)} />
        </span>
      )}
      <button type="button" onClick={refresh}>
        Refresh
      </button>
    </div>
  );
}

export function Header({ view }: { view: string }): VNode {
  const about = usePath<About>("/about").data;
  const caller = useCall("GET /v1/caller", {}).data;
  return (
    <header class="top">
      <a class="brand" href="#/">
        <img src="icon.svg" alt="" width="26" height="26" />
        billhook
      </a>
      <nav aria-label="Views">
        {TABS.filter(([name]) => name !== "mail" || about?.hasOutbox).map(([name, label]) => (
          <Link key={name} view={name} isCurrent={name === view}>
            {label}
          </Link>
        ))}
      </nav>
      <form onSubmit={search}>
        <input
          name="q"
          type="search"
          aria-label="Search"
          placeholder="Search by email, name or any id"
          autocomplete="off"
          required
        />
      </form>
      <div class="about">
        <Muted>{about?.deployment}</Muted>
        {about && <Badge word={about.mode} />}
        {caller && caller.kind !== "server" && (
          <Badge word={caller.kind === "read" ? "read-only key" : "support key"} />
        )}
        <Freshness />
      </div>
    </header>
  );
}

export function Outcomes(): VNode {
  return (
    <div class="outcomes" role="status">
      {useCell(outcomes).map(({ id, title, tone, text, answer, more, isPending }) => (
        <div key={id} class={`outcome ${tone}`} aria-busy={isPending}>
          <div class="line">
            <span class="spinner" />
            <b>{title}</b>
            <button type="button" aria-label="Close" onClick={() => closeOutcome(id)}>
              ×
            </button>
          </div>
          <p>
            {text} {more && <a href={more}>Details</a>}
          </p>
          {answer && <pre>{answer}</pre>}
        </div>
      ))}
    </div>
  );
}
