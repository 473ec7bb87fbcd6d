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

// No call that billhook makes answers with a stream of events, for which the SDK would load this.
/** @type {import("esbuild").Plugin} */
const noEventStreams = {
  name: "no-event-streams",
  setup(bundler) {
    const filter = /^@smithy\/core\/event-streams$/;
    bundler.onResolve({ filter }, ({ kind }) => (kind === "dynamic-import" ? { external: true } : null));
  },
};

const forLambda = [credentialsFromEnvironment, noSharedConfig, noEventStreams];

/**
 * What few requests need, by the name that it is imported under. As a file of its own, it is not parsed until then.
 * It shares no module with its importer, not even an error's class.
 * @type {Record<string, string>}
 */
const LATE = {
  stripe: 'module.exports = require("stripe");',
  "../lib/aws/any-route.ts": 'export * from "./lib/aws/any-route.ts";',
};

/** @type {(name: string) => string} */
const fileOf = (name) => `./${basename(name, ".ts")}.cjs`;

/** @type {(own?: string) => import("esbuild").Plugin} */
const lateBeside = (own) => ({
  name: "late-beside",
  setup(bundler) {
    const filter = new RegExp(`^(${Object.keys(LATE).join("|")})$`);
    bundler.onResolve({ filter }, ({ path }) => (path === own ? null : { path: fileOf(path), external: true }));
  },
});

/**
 * Builds one file, and gives the names of the late ones that it needs.
 * @type {(options: import("esbuild").BuildOptions, plugin: import("esbuild").Plugin) => Promise<string[]>}
 */
async function buildFile(options, plugin) {
  const { metafile } = await build({ ...common, ...options, plugins: [...forLambda, plugin], metafile: true });
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
  return Object.keys(LATE).filter((late) => imports.some(({ path }) => path === fileOf(late)));
}

/** @type {(file: string) => Promise<void>} */
async function buildLambda(file) {
  const name = basename(file, ".ts");
  const entry = { entryPoints: [`lambdas/${file}`], outfile: `dist/lambdas/${name}/index.cjs` };
  const needed = new Set(await buildFile(entry, name === "ingest" ? stripeWebhooksOnly : lateBeside()));
  for (const late of needed) {
    const stdin = { contents: LATE[late] ?? "", resolveDir: "." };
    const outfile = `dist/lambdas/${name}/${fileOf(late)}`;
    for (const further of await buildFile({ stdin, outfile }, lateBeside(late))) needed.add(further);
  }
}

/** @type {() => Promise<unknown>} */
export const buildLambdas = () => Promise.all(readdirSync("lambdas").map(buildLambda));
