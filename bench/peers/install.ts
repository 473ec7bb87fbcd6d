// What billhook is compared with. It is installed for the benchmark only, into a cache outside the clone.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { installed } from "../../test/cloud/harness/tools.ts";

const PEERS = {
  "sync-engine": { "@supabase/stripe-sync-engine": "0.48.5", stripe: "23.4.0" },
  "usual-spend": {
    "@aws-lambda-powertools/idempotency": "2.35.0",
    "@aws-sdk/client-dynamodb": "3.1189.0",
    "@aws-sdk/lib-dynamodb": "3.1186.0",
  },
  "usual-handler": {
    "@aws-lambda-powertools/logger": "2.36.0",
    "@aws-lambda-powertools/metrics": "2.36.0",
    "@aws-sdk/client-dynamodb": "3.1189.0",
    "@aws-sdk/client-secrets-manager": "3.1189.0",
    "@aws-sdk/lib-dynamodb": "3.1186.0",
    stripe: "23.4.0",
  },
};

/** Gives the folder that has the peer's `node_modules`. */
export function installPeer(name: keyof typeof PEERS): string {
  const dependencies = PEERS[name];
  return installed([name, ...new Set(Object.values(dependencies))], (folder) => {
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));
    const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    execFileSync("npm", ["install", ...flags], { cwd: folder, stdio: ["ignore", process.stderr, process.stderr] });
  });
}
