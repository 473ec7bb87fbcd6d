import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { config } from "../../support/config.ts";
import { temporaryFolder } from "../../support/folder.ts";
import { reservePort } from "../../support/ports.ts";
import { BUILT_CLI, spawnDev } from "../../support/program.ts";

test("dev prints its declared receivers, serves the console, and is found with no flags while it runs", async () => {
  const cwd = temporaryFolder();
  const url = `http://127.0.0.1:${await reservePort()}`;
  const declaring = { ...config, webhooks: { forwarding: [{ key: "app", url }] } };
  writeFileSync(join(cwd, "billing.config.json"), JSON.stringify(declaring));
  const options = { cwd, env: {}, encoding: "utf8", stdio: "pipe" } as const;
  const cli = (...words: string[]) => execFileSync(process.execPath, [BUILT_CLI, ...words], options);
  const dev = spawnDev(cwd);
  const [, id, secret] = await dev.printed(/is (whe_\w+)\n +signed with (\w+)\n/);
  expect(cli("receivers", "secret", id)).toBe(`${secret}\n`);
  const [, page, token] = await dev.printed(/Console +(\S+)#token=(\w+)/);
  const answer = await fetch(`${page}api/v1/webhook-endpoints`, { headers: { "x-billhook-console": token } });
  expect((await answer.json()).endpoints).toMatchObject([{ id }]);
  expect((await fetch(`${page}app.js`)).status).toBe(200);

  await dev.stop("SIGKILL");
  expect(() => cli("receivers")).toThrow(/No billhook dev is running/);
});

test("in an empty folder dev runs on the starter config, whose products the demo buys", async () => {
  const cwd = temporaryFolder();
  const dev = spawnDev(cwd, ["--demo"]);
  await dev.printed(/Still serving/);
  expect(await dev.stop()).toEqual([0, null]);
  expect(dev.output()).toMatch(/Config +a starter.+billhook init/);
  expect(dev.output()).toMatch(/sso\/has\S+ → true[\s\S]+"balance":10800/);
  expect(readFileSync(join(cwd, ".billhook/demo/.gitignore"), "utf8")).toBe("*\n");
});
