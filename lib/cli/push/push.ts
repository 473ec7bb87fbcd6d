import type Stripe from "stripe";
import type { Mode } from "../../engine/ports.ts";
import { stripeFailure } from "../../engine/stripe-failures.ts";
import { counted } from "../../features/operations/wording.ts";
import { applyPush, type PushPlan, type PushStep, planPush } from "../../features/selling/catalogue/push.ts";
import { modeOfApiKey } from "../../features/sync/requirements.ts";
import { loadConfig } from "../../local/load-config.ts";
import { type ConnectionOptions, connect } from "../common/connection.ts";
import { aligned, confirm, note, print, show } from "../common/output.ts";
import { ask, clientFor, fromEnvironment } from "../stripe/credentials.ts";

export interface PushOptions extends ConnectionOptions {
  config?: string;
  dryRun?: boolean;
  keepOld?: boolean;
  yes?: boolean;
}

const WORDS: Record<PushStep["action"], string> = {
  create_product: "+ product",
  update_product: "~ product",
  archive_product: "- product",
  create_price: "+ price",
  archive_price: "- price",
};

const isArchiving = ({ action }: PushStep): boolean => action === "archive_price" || action === "archive_product";

async function clientOf(options: PushOptions): Promise<{ stripe: Stripe; mode: Mode }> {
  const apiKey =
    fromEnvironment("STRIPE_API_KEY") ?? (await ask("A Stripe key that may write Products and Prices (not stored)"));
  if (!apiKey) throw new Error("Set STRIPE_API_KEY to a key that may write Products and Prices.");
  const namesDeployment = options.stack ?? options.url ?? options.data;
  const deployed = namesDeployment ? await (await connect(options)).api("GET /v1/stripe/connection", {}) : null;
  const mode = deployed?.mode ?? modeOfApiKey(apiKey) ?? "test";
  return { stripe: clientFor(apiKey, "The Stripe API key", mode), mode };
}

function explain(error: unknown): never {
  const { cause, summary } = stripeFailure(error);
  if (cause === "busy") throw new Error(`${summary}. Run the command again, and it does what remains.`);
  if (cause === "bad_key") throw new Error("Stripe does not accept the API key. Check that it is whole and current.");
  if (cause === "forbidden") throw new Error(`${summary}. The key needs Write on Products and on Prices.`);
  throw new Error(`Stripe refused: ${(error as Error).message}`);
}

function describe({ steps, skipped }: PushPlan): string[] {
  const rows = steps.map(({ action, productKey, detail }) => [WORDS[action], productKey, detail]);
  return aligned([...rows, ...skipped.map(({ productKey, detail }) => ["! skipped", productKey, detail])]);
}

export async function push(options: PushOptions): Promise<void> {
  const { stripe, mode } = await clientOf(options);
  const whole = await planPush(stripe, loadConfig(options.config, mode)).catch(explain);
  const plan = options.keepOld ? { ...whole, steps: whole.steps.filter((step) => !isArchiving(step)) } : whole;
  const count = counted(plan.steps.length, "change");
  const applied = plan.steps.length > 0 && !options.dryRun;
  // Under --json, stdout holds only the result.
  (options.json ? note : print)(...describe(plan));
  if (plan.steps.some(isArchiving)) {
    note(
      "What is archived cannot be bought. If this config is not deployed yet, add --keep-old, deploy, and push again.",
    );
  }
  if (applied) {
    await confirm(options, `Make ${count} in Stripe's ${mode} mode? Subscribers keep their prices.`);
    await applyPush(stripe, plan).catch(explain);
  }
  const changes = plan.steps.map(({ action, productKey, detail }) => ({ action, productKey, detail }));
  const summary = applied ? `Made ${count}` : `${count} to make, and none made,`;
  show(options, { mode, applied, changes, skipped: plan.skipped }, () => [
    plan.steps.length ? `${summary} in Stripe's ${mode} mode.` : `Nothing to change in Stripe's ${mode} mode.`,
  ]);
}
