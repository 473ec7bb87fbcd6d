"use server";
import { revalidatePath } from "next/cache";
import { redirect } from "next/navigation";
import { billingFor } from "@/lib/billing";
import { requireAccount } from "@/lib/session";
import { setting } from "@/lib/setting";

export async function cancel(): Promise<void> {
  const account = await requireAccount();
  await billingFor(account.id).subscription.cancel();
  revalidatePath("/billing");
}

export async function resume(): Promise<void> {
  const account = await requireAccount();
  await billingFor(account.id).subscription.resume();
  revalidatePath("/billing");
}

export async function openPortal(): Promise<void> {
  const account = await requireAccount();
  const { url } = await billingFor(account.id).portal.create({ returnUrl: `${setting("APP_URL")}/billing` });
  redirect(url);
}
