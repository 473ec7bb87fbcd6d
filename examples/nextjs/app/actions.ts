"use server";
// A metered call: hold the most that it can cost, and settle what it did cost.
import { GuapocadoBalanceError } from "billhook/sdk";
import { redirect } from "next/navigation";
import { billingFor } from "@/lib/billing";
import { saveSummary } from "@/lib/database";
import { MAX_WORDS, summarize } from "@/lib/model";
import { requireAccount } from "@/lib/session";

export async function createSummary(form: FormData): Promise<void> {
  const account = await requireAccount();
  // It comes with the form, so a form that is sent twice is charged once.
  const requestId = String(form.get("requestId"));
  try {
    await billingFor(account.id).usage.withHold(
      "words",
      { estimate: MAX_WORDS, idempotencyKey: requestId },
      async () => {
        const { summary, wordsUsed } = await summarize(String(form.get("text")));
        await saveSummary(account.id, { requestId, summary });
        return { result: summary, amount: wordsUsed };
      },
    );
  } catch (error) {
    if (error instanceof GuapocadoBalanceError) redirect("/?problem=balance");
    console.error(error);
    redirect("/?problem=failure");
  }
  redirect("/");
}
