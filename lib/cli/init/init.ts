// `billhook init`: a config and a CDK app to start from.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CONFIG_FILES, configIn } from "../../local/config-file.ts";
import { aligned, show } from "../common/output.ts";

const APP_FILE = "billhook.app.mjs";

export const STARTER_CONFIG = `import { defineBilling } from "billhook";

export default defineBilling({
  entitlements: {
    sso: { type: "feature" },
    "api-calls": { type: "meter", reset: "monthly" },
  },
  defaultProduct: "free",
  products: [
    { key: "free", entitlements: { "api-calls": { included: 100 } } },
    {
      // \`billhook push\` creates its price. List any that you have already: \`stripe: { prices: ["price_…"] }\`.
      key: "pro",
      pricing: { mode: "recurring", type: "flat", amount: 2900, currency: "usd", frequency: "month" },
      entitlements: { sso: true, "api-calls": { included: 10_000 } },
    },
    {
      key: "credits-1000",
      pricing: { mode: "one_time", type: "flat", amount: 5000, currency: "usd" },
      entitlements: { "api-calls": { included: 1000 } },
    },
  ],
  webhooks: {
    // Lets \`billhook listen\` relay the events of a test deployment. A live one always refuses.
    devTunnel: true,
    // forwarding: [{ key: "app", url: "https://app.example.com/webhooks/billing", events: "*" }],
  },
});
`;

const APP = `// npx cdk deploy
// npx cdk deploy -c mode=live -c account=ID -c region=NAME -c alarmEmail=ADDRESS
import { App } from "aws-cdk-lib";
import { Billhook, stackFromContext } from "billhook/cdk";

const { stack, props } = stackFromContext(new App());
new Billhook(stack, "Billhook", props);
`;

export function init(directory: string, options: { json?: boolean }): void {
  // A new .ts config would take the place of a .json one.
  const config = configIn(directory) ?? CONFIG_FILES[0];
  const files = {
    [config]: STARTER_CONFIG,
    [APP_FILE]: APP,
    "cdk.json": `${JSON.stringify({ app: `node ${APP_FILE}` }, null, 2)}\n`,
  };
  const kept = Object.keys(files).filter((name) => existsSync(join(directory, name)));
  const written = Object.keys(files).filter((name) => !kept.includes(name));
  mkdirSync(directory, { recursive: true });
  for (const name of written) writeFileSync(join(directory, name), files[name] as string, { flag: "wx" });
  const deploy = kept.includes("cdk.json") ? `npx cdk deploy --app "node ${APP_FILE}"` : "npx cdk deploy";
  show(options, { written, kept }, () => [
    ...written.map((name) => `Wrote ${name}`),
    ...kept.map((name) => `Kept  ${name}, which was there`),
    "",
    ...aligned([
      ["Run it here:", "npx billhook dev --stripe-stand-in"],
      ["Add the CDK:", "npm install --save-dev aws-cdk aws-cdk-lib constructs"],
      ["Deploy:", deploy],
      ["Connect Stripe:", "npx billhook stripe connect --stack billhook-test"],
      ["Create prices:", "npx billhook push --stack billhook-test"],
    ]),
  ]);
}
