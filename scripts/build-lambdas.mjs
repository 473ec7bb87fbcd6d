// Bundles each function into dist/lambdas/NAME, with the AWS SDK and with an eye on the cold start.
import { readdirSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** @type {import("esbuild").BuildOptions} */
const common = {
  bundle: true,
  minify: true,
  // A map is read only when an error is logged.
  sourcemap: "external",
  sourcesContent: false,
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

// Nor has Lambda any ~/.aws files to read settings from.
const noSharedConfig = replace(
  "../shared-ini-file-loader/loadSharedConfigFiles",
  "export const loadSharedConfigFiles = async () => ({ configFile: {}, credentialsFile: {} });",
  ".",
);

const forLambda = [credentialsFromEnvironment, noSharedConfig];

/** Clients that few requests need, and what is used of each. As a file of its own, one is not parsed until then. */
const LATE = {
  stripe: 'module.exports = require("stripe");',
  "@aws-sdk/client-secrets-manager":
    'export { GetSecretValueCommand, PutSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";',
};

/** @type {(name: string) => string} */
const fileOf = (name) => `./${basename(name)}.cjs`;

/** @type {import("esbuild").Plugin} */
const lateBeside = {
  name: "late-beside",
  setup(bundler) {
    const filter = new RegExp(`^(${Object.keys(LATE).join("|")})$`);
    bundler.onResolve({ filter }, ({ path }) => ({ path: fileOf(path), external: true }));
  },
};

/** @type {(file: string) => Promise<void>} */
async function buildLambda(file) {
  const name = basename(file, ".ts");
  const { metafile } = await build({
    ...common,
    entryPoints: [`lambdas/${file}`],
    outfile: `dist/lambdas/${name}/index.cjs`,
    plugins: [...forLambda, name === "ingest" ? stripeWebhooksOnly : lateBeside],
    metafile: true,
  });
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
  for (const [late, contents] of Object.entries(LATE)) {
    if (!imports.some(({ path }) => path === fileOf(late))) continue;
    const outfile = `dist/lambdas/${name}/${fileOf(late)}`;
    await build({ ...common, stdin: { contents, resolveDir: "." }, outfile, plugins: forLambda });
  }
}

/** @type {() => Promise<unknown>} */
export const buildLambdas = () => Promise.all(readdirSync("lambdas").map(buildLambda));
