import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ["test/cloud/**/*.test.ts"],
    exclude: [],
    globalSetup: "test/cloud/install-tools.ts",
    // Each file starts a JVM, moto and five runtimes.
    maxWorkers: 2,
  },
});
