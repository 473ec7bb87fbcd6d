import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { StripeAccount } from "billhook/testing";
import { expect, test, vi } from "vitest";
import { owned } from "../support/billhook.ts";
import { runDev } from "../support/run-dev.ts";

/** To the process, a limit on the size of its files is a full disk. */
const limitFiles = (pid: number, bytes: number | "unlimited") =>
  execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);

test.runIf(process.platform === "linux")("on a full disk dev answers 503, and goes on once there is room", async () => {
  const dev = await runDev([]);
  const s = new StripeAccount();
  const acknowledged = [];
  limitFiles(dev.pid, statSync(join(dev.cwd, ".billhook/store.lmdb")).size + 100_000);

  let refused: { event: object; error: Error } | undefined;
  while (!refused && acknowledged.length < 500) {
    s.customer(owned(`user_${acknowledged.length}`), "customer.created");
    const [event] = s.take();
    await dev.post(event).then(
      () => acknowledged.push(event),
      (error) => (refused = { event, error }),
    );
  }
  expect(refused?.error.message).toContain("503");
  const write = await dev.call("POST", "/v1/customers", { id: "user_new" });
  expect(write).toMatchObject({ status: 503, body: { error: expect.stringContaining("disk has room") } });
  expect((await dev.call("GET", "/v1/entitlements/sso/has?customerId=user_0")).status).toBe(200);

  limitFiles(dev.pid, "unlimited");
  await vi.waitFor(() => dev.post(refused.event), { timeout: 60_000, interval: 250 });
  await dev.stop();
  const restarted = await runDev([], dev.cwd);
  for (const { id } of [...acknowledged, refused.event]) {
    await expect.poll(() => restarted.ok("GET", `/v1/events/${id}`)).toMatchObject({ event: { status: "completed" } });
  }
});
