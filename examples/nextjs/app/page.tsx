import type { ReactNode } from "react";
import { billingFor } from "@/lib/billing";
import { hasWorkspace, listSummaries } from "@/lib/database";
import { requireAccount } from "@/lib/session";
import { createSummary } from "./actions";

export default async function Home({ searchParams }: PageProps<"/">): Promise<ReactNode> {
  const account = await requireAccount();
  const [{ problem }, { features, usage }, summaries, isWorkspaceReady] = await Promise.all([
    searchParams,
    billingFor(account.id).context({ features: ["export"], usage: ["words"] }),
    listSummaries(account.id),
    hasWorkspace(account.id),
  ]);
  return (
    <>
      <h1>{isWorkspaceReady ? `${account.name}'s workspace` : `Hello, ${account.name}`}</h1>
      <p>{usage.words.balance.toLocaleString("en")} words left</p>
      {problem === "balance" && <p role="alert">You have too few words left. Buy a plan or a pack.</p>}
      {problem === "failure" && <p role="alert">That text could not be summarized.</p>}
      <form action={createSummary}>
        <textarea name="text" aria-label="Text" rows={4} required />
        <button type="submit">Summarize</button>
      </form>
      <ul>
        {summaries.map(({ id, summary }) => (
          <li key={id}>{summary}</li>
        ))}
      </ul>
      <p>{features.export ? <a href="/export">Export</a> : "Export comes with Pro."}</p>
    </>
  );
}
