// `billhook doctor`: checks each link from Stripe to the app, and names the remedy for any that is broken.
import type { JobView } from "../../api/routes/sync/schemas.ts";
import type { AttentionView, EventView } from "../../features/operations/views.ts";
import type { ReceiverView } from "../../features/receivers/views.ts";
import type { Loser } from "../../features/sync/config-preview.ts";
import type { ConnectionState } from "../../features/sync/connection.ts";
import type { AccountReport } from "../../features/sync/inspect.ts";
import { loadConfig } from "../../local/load-config.ts";
import { list } from "../commands/common.ts";
import { type ConnectionOptions, connect } from "../common/connection.ts";
import { aligned, show } from "../common/output.ts";
import type { Check } from "./check.ts";
import { checkConfigAccess, checkConfigPrices, previewOf } from "./config-check.ts";
import { CONNECTION_PATH } from "./connect.ts";
import { webhookUrlOf } from "./credentials.ts";
import {
  checkAlarms,
  checkBacklog,
  checkMode,
  checkOtherConcerns,
  checkPrices,
  checkReceivers,
} from "./deployment-checks.ts";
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
  const webhookUrl = webhookUrlOf(deployment, options);
  const state = await api<ConnectionState>("GET", CONNECTION_PATH);
  const [account, { job: catchUp }, attention, { endpoints: receivers }, waiting, alarms] = await Promise.all([
    state.apiKeyEnding ? api<AccountReport>("GET", "/v1/stripe/account", { webhookUrl }) : null,
    api<{ job: JobView | null }>("GET", "/v1/stripe/jobs/catch-up"),
    api<AttentionView>("GET", "/v1/attention", PAGE),
    api<{ endpoints: ReceiverView[] }>("GET", "/v1/webhook-endpoints"),
    list<"events", EventView>(api, ["/v1/events", "events"], { status: "received" }, BACKLOG),
    checkAlarms(state.mode, outputs),
  ]);
  const checks = [
    checkSecret(state),
    ...(await checkEndpoint(state, account, webhookUrl)),
    checkMode(state.mode, attention),
    checkApiKey(state, account),
    ...(account ? [checkCatchUp(catchUp)] : []),
    checkPrices(attention, account?.unlistedPrices ?? []),
    ...checkOtherConcerns(attention),
    checkReceivers(receivers, attention),
    checkBacklog(waiting.events, receivers, Date.parse(state.now)),
    alarms,
  ];
  return { checks };
}

/** The running deployment's faults are left out, or they would fail the very config that fixes them. */
async function examineConfig(options: DoctorOptions, file: string): Promise<Report> {
  const candidate = loadConfig(file);
  const { losers, unknownPrices } = await previewOf((await connect(options)).api, candidate);
  return { checks: [checkConfigPrices(unknownPrices), checkConfigAccess(losers)], losers };
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const { config } = options;
  const report = await (config === undefined ? examineDeployment(options) : examineConfig(options, config));
  const ok = report.checks.every(({ status }) => status !== "failed");
  show(options, { ok, ...report }, () => describe(report.checks));
  if (!ok) process.exitCode = 1;
}
