import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../lib/local/load-config.ts";
import { runCli } from "../support/cli.ts";
import { temporaryFolder } from "../support/folder.ts";

test("init writes a config and a CDK app that synthesizes", async () => {
  const cwd = temporaryFolder();
  await runCli("init", cwd);
  expect(loadConfig(join(cwd, "billing.config.ts"))).toMatchObject({ autoReplay: true, defaultProduct: "free" });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(resolve("."), join(cwd, "node_modules/billhook"));
  symlinkSync(resolve("node_modules/aws-cdk-lib"), join(cwd, "node_modules/aws-cdk-lib"));
  const [, app] = JSON.parse(readFileSync(join(cwd, "cdk.json"), "utf8")).app.split(" ");
  execFileSync(process.execPath, [app], { cwd, env: { CDK_OUTDIR: "cdk.out" }, stdio: "pipe" });
  expect(readFileSync(join(cwd, "cdk.out/billhook-test.template.json"), "utf8")).toContain("AWS::Lambda::Function");
});

test("init overwrites nothing, and does not shadow a JSON config", async () => {
  const cwd = temporaryFolder();
  const mine = ["billing.config.json", "cdk.json"];
  for (const name of mine) writeFileSync(join(cwd, name), "mine");
  const result = await runCli("init", cwd, "--json");
  expect(result.json()).toEqual({ kept: mine, written: ["billhook.app.mjs"] });
  expect((await runCli("init", cwd, "--json")).json().written).toEqual([]);
  expect(mine.map((name) => readFileSync(join(cwd, name), "utf8"))).toEqual(["mine", "mine"]);
});
