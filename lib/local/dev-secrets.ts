// The secrets of `billhook dev`: those in the environment, else ones that are generated and kept in the data directory.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Secrets } from "../engine/ports.ts";
import { FORMAT_VERSION } from "../engine/store/format.ts";
import { generateKey } from "../features/keys/api-keys.ts";

type StripeUpdate = Parameters<Secrets["storeStripeSecrets"]>[0];

export interface SecretValues {
  webhookSecrets: string[];
  serverKey: string;
  clientKey?: string | undefined;
  stripeApiKey?: string | undefined;
  /** Makes what `stripe connect` stores outlast the process. */
  keep?(update: StripeUpdate): void;
}

export interface KeptSecrets {
  webhookSecret: string;
  serverKey: string;
}

export function fixedSecrets({ webhookSecrets, serverKey, clientKey, stripeApiKey, keep }: SecretValues): Secrets {
  let stripe = { webhookSecrets: webhookSecrets as readonly string[], apiKey: stripeApiKey ?? null };
  return {
    stripeWebhookSecrets: async () => stripe.webhookSecrets,
    stripeApiKey: async () => stripe.apiKey,
    async storeStripeSecrets(update): Promise<void> {
      keep?.(update);
      stripe = { ...stripe, ...update };
    },
    initialKeys: async () => (clientKey ? [serverKey, clientKey] : [serverKey]),
  };
}

const secretsFile = (directory: string): string => join(directory, "secrets.json");

const connectionFile = (directory: string): string => join(directory, "stripe.json");

const readKept = <Kept>(file: string): Kept | undefined =>
  existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;

function writeKept(file: string, secrets: object): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.new`, JSON.stringify({ format: FORMAT_VERSION, ...secrets }), { mode: 0o600, flush: true });
  renameSync(`${file}.new`, file);
}

function keptSecrets(directory: string): KeptSecrets {
  const file = secretsFile(directory);
  const kept = readKept<KeptSecrets>(file);
  if (kept) return kept;
  const secrets = {
    webhookSecret: `whsec_${randomBytes(24).toString("hex")}`,
    serverKey: generateKey("server", "test"),
  };
  writeKept(file, secrets);
  return secrets;
}

function keyFrom(environment: NodeJS.ProcessEnv, name: string, shape: RegExp, expected: string): string | undefined {
  const key = environment[name]?.trim() || undefined;
  if (key && !shape.test(key)) throw new Error(`${name} must be ${expected}.`);
  return key;
}

/** `generated` has those that did not come from the environment, which the user needs to be shown. */
export function devSecrets(
  directory: string,
  environment: NodeJS.ProcessEnv,
): SecretValues & { generated: Partial<KeptSecrets> } {
  const webhookSecrets = (environment.STRIPE_WEBHOOK_SECRET ?? "")
    .split(",")
    .map((secret) => secret.trim())
    .filter(Boolean);
  const serverKey = keyFrom(environment, "BILLHOOK_SERVER_KEY", /^sk_/, "a server key, which starts with sk_");
  const kept = webhookSecrets.length && serverKey ? undefined : keptSecrets(directory);
  const generated = {
    ...(kept && !webhookSecrets.length && { webhookSecret: kept.webhookSecret }),
    ...(kept && !serverKey && { serverKey: kept.serverKey }),
  };
  const given = generated.webhookSecret ? [generated.webhookSecret] : webhookSecrets;
  const file = connectionFile(directory);
  const connected = readKept<StripeUpdate>(file);
  return {
    webhookSecrets: [...new Set([...given, ...(connected?.webhookSecrets ?? [])])],
    serverKey: (serverKey ?? generated.serverKey) as string,
    clientKey: keyFrom(environment, "BILLHOOK_CLIENT_KEY", /^ck_/, "a client key, which starts with ck_"),
    stripeApiKey:
      keyFrom(environment, "STRIPE_API_KEY", /^(?![sr]k_live_)/, "a test key, since billhook dev runs in test mode") ??
      connected?.apiKey ??
      undefined,
    keep({ webhookSecrets: all, ...update }): void {
      const added = all && { webhookSecrets: all.filter((secret) => !given.includes(secret)) };
      writeKept(file, { ...readKept<StripeUpdate>(file), ...update, ...added });
    },
    generated,
  };
}
