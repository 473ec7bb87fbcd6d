// Bundles each function into dist/lambdas/NAME, with the AWS SDK and with an eye on the cold start.
import { cpSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** @type {import("esbuild").BuildOptions} */
const common = {
  bundle: true,
  minify: true,
  // Importing node:http as a module evaluates all its getters, one of which loads undici. `require` does not.
  format: "cjs",
  supported: { "dynamic-import": false },
  platform: "node",
  target: "node24",
  mainFields: ["module", "main"],
  conditions: ["module"],
  logLevel: "warning",
};

/** @type {(name: string, contents: string, resolveDir: string) => import("esbuild").Plugin} */
const replace = (name, contents, resolveDir) => ({
  name,
  setup(bundler) {
    bundler.onResolve({ filter: new RegExp(`^${name}$`) }, () => ({ path: name, namespace: name }));
    bundler.onLoad({ filter: /^/, namespace: name }, () => ({ contents, resolveDir }));
  },
});

// Lambda puts the role's credentials in the environment, so the rest of the SDK's chain is dead weight.
const credentialsFromEnvironment = replace(
  "@aws-sdk/credential-provider-node",
  'export { fromEnv as defaultProvider } from "@aws-sdk/credential-provider-env";',
  ".",
);

// Stripe's own verifier, put together as its entry point does it, without the API client.
const stripeWebhooksOnly = replace(
  "stripe",
  `import { createWebhooks } from "./Webhooks.js";
   import { NodePlatformFunctions } from "./platform/NodePlatformFunctions.js";
   export default { webhooks: createWebhooks(new NodePlatformFunctions()) };`,
  dirname(fileURLToPath(import.meta.resolve("stripe"))),
);

const STRIPE_FILE = "stripe.cjs";

/** As a file of its own, the client is not even parsed until it is used. @type {import("esbuild").Plugin} */
const stripeBeside = {
  name: "stripe-beside",
  setup: (bundler) => bundler.onResolve({ filter: /^stripe$/ }, () => ({ path: `./${STRIPE_FILE}`, external: true })),
};

/** @type {() => Promise<void>} */
export async function buildLambdas() {
  const stripe = `dist/lambdas/${STRIPE_FILE}`;
  await build({
    ...common,
    stdin: { contents: 'module.exports = require("stripe");', resolveDir: "." },
    outfile: stripe,
  });
  const bundles = readdirSync("lambdas").map(async (file) => {
    const name = basename(file, ".ts");
    const { metafile } = await build({
      ...common,
      entryPoints: [`lambdas/${file}`],
      outfile: `dist/lambdas/${name}/index.cjs`,
      plugins: [credentialsFromEnvironment, name === "ingest" ? stripeWebhooksOnly : stripeBeside],
      metafile: true,
    });
    const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
    if (imports.some(({ path }) => path.endsWith(STRIPE_FILE))) cpSync(stripe, `dist/lambdas/${name}/${STRIPE_FILE}`);
  });
  await Promise.all(bundles);
  rmSync(stripe);
}
