"use server";
import { GuapocadoBalanceError } from "billhook/sdk";
// A metered call: hold the most that it can cost, and settle what it did cost.
import { revalidatePath } from "next/cache";
import { redirect } from "next/navigation";
import { billingFor } from "@/lib/billing";
import { saveSummary } from "@/lib/database";
import { MAX_WORDS, summarize } from "@/lib/model";
import { requireAccount } from "@/lib/session";

export async function createSummary(form: FormData): Promise<void> {
  const account = await requireAccount();
  try {
    // If the function throws, the hold is given back and nothing is spent.
    await billingFor(account.id).usage.withHold("words", { estimate: MAX_WORDS }, async () => {
      const { summary, wordsUsed } = await summarize(String(form.get("text")));
      await saveSummary(account.id, summary);
      return { result: summary, amount: wordsUsed };
    });
  } catch (error) {
    if (error instanceof GuapocadoBalanceError) redirect("/?problem=balance");
    console.error(error);
    redirect("/?problem=failure");
  }
  revalidatePath("/");
  redirect("/");
}
