import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { VirtualClock } from "billhook/testing";
import { afterAll, describe, expect, test } from "vitest";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { fixedSecrets } from "../../lib/local/dev-secrets.ts";
import { startSystem } from "../../lib/local/system.ts";
import { readingSince } from "../../lib/pipeline/deployment/deployment.ts";
import { expectUpgraded, recording } from "./expectations.ts";
import { loadRelease, readFixture } from "./fixture.ts";
import { receivers, startLocal, stripeApi } from "./surroundings.ts";

const directory = mkdtempSync(join(tmpdir(), "billhook-upgrade-"));
writeFileSync(join(directory, "store.lmdb"), readFixture("store.lmdb"));
const clock = new VirtualClock(recording.recordedAt);
const stripe = await stripeApi(recording.stripeAnswers, clock.now);
const { accepted, transports } = receivers();
const options = { directory, config: recording.config, clock, stripeApiUrl: stripe.url, transports };
const local = await startLocal({ startSystem, parseConfig, fixedSecrets }, options);
await local.advance(recording.askedAt - clock.now());

afterAll(async () => {
  await stripe.close();
  rmSync(directory, { recursive: true });
});

describe("a format 1 data directory", () => {
  expectUpgraded({ ...local, accepted, store: local.system.context.store });

  test("reads payments from the moment of the upgrade", async () => {
    expect((await readingSince(local.system.context.store)).readsPaymentsSince).toBe(recording.recordedAt);
  });

  test("is then refused by the format 1 release", async () => {
    await local.system.close();
    await expect(startLocal(await loadRelease(), options)).rejects.toThrow("written by a newer billhook");
  });
});
