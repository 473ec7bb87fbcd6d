// The gated feature. Hiding its link is not enough, so the route asks too.
import { billingFor } from "@/lib/billing";
import { listSummaries } from "@/lib/database";
import { requireAccount } from "@/lib/session";

export async function GET(): Promise<Response> {
  const account = await requireAccount();
  if (!(await billingFor(account.id).has("export"))) return new Response("Export comes with Pro.", { status: 402 });
  const summaries = await listSummaries(account.id);
  return new Response(summaries.map(({ summary }) => summary).join("\n"));
}
