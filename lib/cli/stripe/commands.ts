// The commands that involve Stripe. Each loads its work when it runs, since Stripe's client is slow to load.
import { type Command, InvalidArgumentError } from "commander";
import { parseTime } from "../commands/times.ts";
import { withConnectionOptions } from "../common/connection.ts";

function parseUrl(text: string): string {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text)) throw new InvalidArgumentError("Give an https:// URL.");
  return text;
}

const WEBHOOK_URL = ["--webhook-url <url>", "where Stripe sends events (default: the deployment's own URL)"] as const;
const RESTART = ["--restart", "start from the beginning, giving up a run that has not finished"] as const;

export function addStripeCommands(program: Command): void {
  const stripe = program.command("stripe").description("connect a Stripe account, or disconnect it");
  withConnectionOptions(stripe.command("connect"))
    .description("create the Stripe endpoint and store its signing secret, and a restricted API key if you have one")
    .option(...WEBHOOK_URL, parseUrl)
    .option("--manual", "store the signing secret of an endpoint that you create in Stripe's Dashboard")
    .addHelpText(
      "after",
      `
Secrets are read from the environment, or asked for:
  STRIPE_API_KEY         a key that may write webhook endpoints; used once, and not stored
  STRIPE_WEBHOOK_SECRET  with --manual, the endpoint's signing secret
  STRIPE_RESTRICTED_KEY  the restricted key to store`,
    )
    .action(async (options) => (await import("./connect.ts")).connectStripe(options));
  withConnectionOptions(stripe.command("disconnect"))
    .description("delete the endpoint that connect created, and the secrets that it stored")
    .option(...WEBHOOK_URL, parseUrl)
    .option("--manual", "remove only the secrets, and leave the endpoint for you to delete")
    .option("--yes", "do not ask first")
    .action(async (options) => (await import("./disconnect.ts")).disconnectStripe(options));

  withConnectionOptions(program.command("doctor"))
    .description("check the whole chain, from Stripe's endpoint to the receivers and alarms")
    .option("--config <file>", "check this config instead: who would lose access if it were deployed")
    .option(...WEBHOOK_URL, parseUrl)
    .action(async (options) => (await import("./doctor.ts")).doctor(options));

  withConnectionOptions(program.command("reconcile"))
    .description("compare with Stripe, and repair what was missed")
    .option("--dry-run", "show the differences, and change nothing")
    .option("--since <time>", "also act on what Stripe did from then until it was connected, as if missed", parseTime)
    .option(...RESTART)
    .action(async (options) => (await import("./reconcile.ts")).reconcile(options));

  withConnectionOptions(program.command("backfill"))
    .description("import an account that existed before billhook")
    .option("--dry-run", "count the payers with no app id or an unknown price, and change nothing")
    .option("--deliver", "tell the receivers of the customers, running subscriptions and purchases that it imports")
    .option("--balances <file>", "also set opening credits, from a CSV or JSON list of customerId, key and credits")
    .option(...RESTART)
    .action(async (options) => (await import("./backfill.ts")).backfill(options));
}
