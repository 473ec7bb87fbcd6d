import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ["test/aws/**/*.test.ts"],
    exclude: [],
    globalSetup: "test/aws/install-tools.ts",
    // Each file starts a JVM, moto and five runtimes.
    maxWorkers: 2,
  },
});
