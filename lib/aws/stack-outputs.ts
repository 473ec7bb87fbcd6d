// What the stack tells the CLI. An output's key holds one of these names, amid whatever the CDK adds to it.

export const OUTPUT_NAMES = [
  "ApiUrl",
  "WebhookUrl",
  "ServerKeySecretArn",
  "StripeSecretArn",
  "AlarmTopicArn",
  "DashboardUrl",
  "ApiFunctionArn",
  "GatewayUrl",
] as const;

export type OutputName = (typeof OUTPUT_NAMES)[number];

/** The first server key. Secrets Manager can generate text, but cannot put a prefix on it. */
export function serverKeyOfSecret(secretString: string): string {
  const { prefix, random } = JSON.parse(secretString) as { prefix: string; random: string };
  return prefix + random;
}
