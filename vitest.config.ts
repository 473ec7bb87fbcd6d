import { defineConfig } from "vitest/config";

const entry = (path: string): string => new URL(path, import.meta.url).pathname;

export default defineConfig({
  resolve: {
    alias: {
      "billhook/cdk": entry("lib/stack/index.ts"),
      "billhook/sdk": entry("lib/sdk/index.ts"),
      "billhook/testing": entry("lib/testing/index.ts"),
      billhook: entry("lib/index.ts"),
    },
  },
  test: {
    include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
    // These need programs besides Node, so each has its own command.
    exclude: [
      "**/node_modules/**",
      "test/cloud/**",
      "test/sdk/engines/**",
      "test/console/browser/**",
      "test/package/**",
    ],
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // The default of one second is too short for a busy machine.
    expect: { poll: { timeout: 60_000 } },
  },
});
