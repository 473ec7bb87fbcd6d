// Stripe's secrets come from the environment or a prompt, never from the command line, which others can read.

import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import type Stripe from "stripe";
import type { Mode } from "../../engine/ports.ts";
import { createStripeClient } from "../../engine/stripe-client.ts";
import { stripeFailure } from "../../engine/stripe-failures.ts";
import { modeOfApiKey } from "../../features/sync/requirements.ts";

export const fromEnvironment = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** What is typed is not shown. Undefined for no answer, or with no terminal to ask on. */
export async function ask(question: string): Promise<string | undefined> {
  if (!process.stdin.isTTY) return undefined;
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const prompt = createInterface({ input: process.stdin, output, terminal: true });
  process.stderr.write(`${question}: `);
  try {
    return (await prompt.question("")).trim() || undefined;
  } finally {
    prompt.close();
    process.stderr.write("\n");
  }
}

/** `name` says where the key came from. */
export function clientFor(apiKey: string, name: string, mode: Mode): Stripe {
  const keyMode = modeOfApiKey(apiKey);
  if (!keyMode) throw new Error(`${name} is not a Stripe API key. One starts with sk_${mode}_ or rk_${mode}_.`);
  if (keyMode !== mode) throw new Error(`${name} is a ${keyMode} key, and this deployment is in ${mode} mode.`);
  return createStripeClient(apiKey, process.env.BILLHOOK_STRIPE_API_URL);
}

/** A client for changing webhook endpoints, whose key is not stored. */
export async function setupClient(mode: Mode): Promise<Stripe> {
  const apiKey =
    fromEnvironment("STRIPE_API_KEY") ?? (await ask(`A ${mode} key that may write webhook endpoints (not stored)`));
  if (apiKey) return clientFor(apiKey, "The Stripe API key", mode);
  throw new Error(
    "Set STRIPE_API_KEY to a key that may write webhook endpoints, or add --manual to use the Dashboard.",
  );
}

/** For the `catch` of a call to Stripe. */
export const explained =
  (key: string) =>
  (error: unknown): never => {
    const { cause, summary } = stripeFailure(error);
    if (cause === "busy") throw new Error(`${summary}. Run the command again.`);
    if (cause === "bad_key") throw new Error(`Stripe does not accept ${key}. Check that it is whole and current.`);
    if (cause === "forbidden") throw new Error(`Stripe does not let ${key} do this. Allow it Webhook Endpoints.`);
    throw new Error(`Stripe refused: ${(error as Error).message}`);
  };
