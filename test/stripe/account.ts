// The Stripe account that the scenarios run against: a sandbox if a key is given, and otherwise the stand-in.
import { SECRET_KEY, StripeAccount, StripeStandIn } from "billhook/testing";
import { modeOfApiKey } from "../../lib/features/sync/requirements.ts";

export const KEY_VARIABLE = "BILLHOOK_TEST_STRIPE_KEY";

export interface Account {
  apiUrl: string;
  apiKey: string;
  /** Null for a sandbox. */
  standIn: StripeStandIn | null;
}

export function sandboxKey(environment: Record<string, string | undefined>): string | null {
  const key = environment[KEY_VARIABLE]?.trim();
  if (!key) return null;
  if (modeOfApiKey(key) === "test") return key;
  throw new Error(
    `${KEY_VARIABLE} must be a test key, which starts with sk_test_ or rk_test_. These tests move money.`,
  );
}

export async function standInAccount(): Promise<Account> {
  const standIn = await new StripeStandIn(new StripeAccount(), Date.now).start();
  return { apiUrl: standIn.url, apiKey: SECRET_KEY, standIn };
}

export async function chosenAccount(): Promise<Account> {
  const apiKey = sandboxKey(process.env);
  return apiKey ? { apiUrl: "https://api.stripe.com", apiKey, standIn: null } : standInAccount();
}
