import type { Loser } from "../../features/sync/config-preview.ts";
import { loadConfig } from "../../local/load-config.ts";
import { followPages } from "../commands/common.ts";
import { type ConnectionOptions, connect } from "../common/connection.ts";
import { aligned, show } from "../common/output.ts";
import { checkAlarms, checkLambdaQuota } from "./aws-checks.ts";
import type { Check } from "./check.ts";
import { checkConfigAccess, checkConfigPrices, previewOf } from "./config-check.ts";
import {
  checkBacklog,
  checkMode,
  checkOtherConcerns,
  checkPrices,
  checkRebuilds,
  checkReceivers,
} from "./deployment-checks.ts";
import { webhookUrlsOf } from "./endpoints.ts";
import { checkProductsOnSale } from "./sale-check.ts";
import { checkApiKey, checkCatchUp, checkEndpoint, checkSecret } from "./stripe-checks.ts";

interface DoctorOptions extends ConnectionOptions {
  config?: string;
  webhookUrl?: string;
}

interface Report {
  checks: Check[];
  losers?: Loser[];
}

const PAGE = { limit: 100 };
const BACKLOG = { limit: 1000 };

function describe(checks: Check[]): string[] {
  const rows = checks.flatMap(({ status, name, summary, details, remedy }) => [
    [status === "failed" ? "FAILED" : status, name, summary],
    ...details.map((detail) => ["", "", `  ${detail}`]),
    ...(remedy ? [["", "", `→ ${remedy}`]] : []),
  ]);
  const count = (wanted: Check["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const totals = `${count("ok")} ok, ${count("failed")} failed, ${count("warning")} to look at, ${count("skipped")} skipped.`;
  return [...aligned(rows), "", totals];
}

async function examineDeployment(options: DoctorOptions): Promise<Report> {
  const deployment = await connect(options);
  const { api, outputs } = deployment;
  const urls = webhookUrlsOf(deployment, options);
  const state = await api("GET /v1/stripe/connection", {});
  const [account, { job: catchUp }, attention, { endpoints: receivers }, waiting, { rebuilds }] = await Promise.all([
    state.apiKeyEnding ? api("GET /v1/stripe/account", urls) : null,
    api("GET /v1/stripe/jobs/:name", { name: "catch-up" }),
    api("GET /v1/attention", PAGE),
    api("GET /v1/webhook-endpoints", {}),
    followPages("events", (paging) => api("GET /v1/events", { status: "received", ...paging }), BACKLOG),
    api("GET /v1/rebuilds", {}),
  ]);
  const checks = [
    checkSecret(state),
    ...(await checkEndpoint(state, account, urls)),
    checkMode(state.mode, attention),
    checkApiKey(state, account),
    ...(account ? [checkCatchUp(catchUp)] : []),
    checkPrices(attention, account?.unlistedPrices ?? []),
    await checkProductsOnSale(api, account),
    ...checkOtherConcerns(attention),
    checkReceivers(receivers, attention),
    checkBacklog(waiting.events, receivers, Date.parse(state.now)),
    ...checkRebuilds(rebuilds),
    await checkAlarms(state.mode, outputs),
    await checkLambdaQuota(state.mode, outputs, receivers.length),
  ];
  return { checks };
}

/** The running deployment's faults are left out, or they would fail the very config that fixes them. */
async function examineConfig(options: DoctorOptions, file: string): Promise<Report> {
  const { api } = await connect(options);
  const { mode } = await api("GET /v1/stripe/connection", {});
  const { losers, unknownPrices } = await previewOf(api, loadConfig(file, mode));
  return { checks: [checkConfigPrices(unknownPrices), checkConfigAccess(losers)], losers };
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const { config } = options;
  const report = await (config === undefined ? examineDeployment(options) : examineConfig(options, config));
  const ok = report.checks.every(({ status }) => status !== "failed");
  show(options, { ok, ...report }, () => describe(report.checks));
  if (!ok) process.exitCode = 1;
}
