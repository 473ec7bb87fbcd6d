// `doctor`'s checks of Stripe's end of the chain.
import type { JobView } from "../../api/routes/sync/schemas.ts";
import type { ConnectionState } from "../../features/sync/connection.ts";
import type { AccountReport, Endpoint } from "../../features/sync/inspect.ts";
import { OVERAGE_FEATURE } from "../../features/sync/permissions.ts";
import { missingEventTypes, RISKY_EVENT_TYPE } from "../../features/sync/requirements.ts";
import { type Check, check } from "./check.ts";
import { clientFor, explained, fromEnvironment } from "./credentials.ts";
import { endpointsOf, needsEndpoint, type WebhookUrls } from "./endpoints.ts";
import { describeBlocked } from "./permissions.ts";

const CONNECT = 'Run "billhook stripe connect".';
const CONNECT_AND_RECONCILE = 'Run "billhook stripe connect", then "billhook reconcile" for what was not sent.';

export function checkSecret({ signingSecrets }: ConnectionState): Check {
  const is = check("signing secret");
  return signingSecrets
    ? is.ok(`${signingSecrets} stored`)
    : is.failed("None is stored, so no event is taken", CONNECT);
}

export function checkApiKey({ apiKeyEnding, billsOverage }: ConnectionState, account: AccountReport | null): Check {
  const is = check("API key");
  if (!account && billsOverage) return is.failed("None is stored, so overage is not billed", CONNECT);
  if (!account) return is.warning("None is stored, so missed events are not caught up on", CONNECT);
  if (account.error) return is.failed(account.error, `If it lasts, store another key. ${CONNECT}`);
  const blocked = describeBlocked(account.missingPermissions, billsOverage);
  if (!blocked.length) return is.ok(`Ends in ${apiKeyEnding}, and has the permissions of every feature`);
  // The config asks for overage to be billed. Whether the other features are used is not known.
  const verdict = blocked.some((line) => line.startsWith(OVERAGE_FEATURE)) ? is.failed : is.warning;
  const remedy = "Add those of the features that you use, in Stripe's Dashboard.";
  return verdict("It lacks permissions that these features need", remedy, blocked);
}

function checkEventTypes(endpoints: Endpoint[]): Check {
  const is = check("event types");
  const enabled = endpoints.flatMap(({ eventTypes }) => eventTypes);
  const missing = missingEventTypes(enabled);
  if (missing.length) return is.failed("The endpoint does not send these", CONNECT_AND_RECONCILE, missing);
  if (!enabled.includes("*") && !enabled.includes(RISKY_EVENT_TYPE)) return is.ok("All that billhook needs are sent");
  return is.warning(
    `It sends ${RISKY_EVENT_TYPE}, so an outage here would delay the account's invoices by up to 72 hours`,
    "Take it off the endpoint in Stripe's Dashboard, unless you need draft invoices.",
  );
}

/** With the stored key if it may, and else with one in the environment. */
async function findEndpoints(
  state: ConnectionState,
  account: AccountReport | null,
  urls: WebhookUrls,
): Promise<Endpoint[]> {
  if (account?.endpoints) return account.endpoints;
  const apiKey = fromEnvironment("STRIPE_API_KEY");
  if (!apiKey) throw new Error("There is no key that may read Webhook Endpoints. Store one, or set STRIPE_API_KEY.");
  const stripe = clientFor(apiKey, "STRIPE_API_KEY", state.mode);
  return endpointsOf(stripe, urls, state).catch(explained("STRIPE_API_KEY"));
}

export async function checkEndpoint(
  state: ConnectionState,
  account: AccountReport | null,
  urls: WebhookUrls,
): Promise<Check[]> {
  const { webhookUrl } = urls;
  const is = check("endpoint");
  const endpoints = await findEndpoints(state, account, urls).catch((error: Error) => error);
  if (endpoints instanceof Error) return [is.skipped("Not checked, nor its event types", endpoints.message)];
  if (!endpoints.length && !needsEndpoint(state, webhookUrl)) {
    return [is.skipped("None. Events reach a local billhook through stripe listen")];
  }
  if (!endpoints.length) return [is.failed(`Stripe has none at ${webhookUrl}`, CONNECT_AND_RECONCILE)];
  const enabled = endpoints.filter(({ isEnabled }) => isEnabled);
  if (!enabled.length) return [is.failed(`${endpoints[0]?.id} is disabled`, CONNECT_AND_RECONCILE)];
  const orphan = enabled.find(({ id, isManaged }) => isManaged && id !== state.endpointId);
  const described = enabled.map(({ id, url, apiVersion }) => `${id} at ${url} (${apiVersion ?? "default version"})`);
  return [
    orphan ? is.failed(`The signing secret of ${orphan.id} is not stored`, CONNECT) : is.ok(described.join(", ")),
    checkEventTypes(enabled),
  ];
}

export function checkCatchUp(job: JobView | null): Check {
  const is = check("catch-up");
  if (!job) return is.skipped("It has not run yet");
  const { status, error, startedAt, found } = job;
  if (status === "stopped") return is.failed(`The run of ${startedAt} stopped`, `${error}.`);
  if (status === "failed") {
    return is.failed(`The run of ${startedAt} could not apply ${found.failed}`, 'Run "billhook reconcile" to see why.');
  }
  if (!found.missed) return is.ok(status === "running" ? "Running now" : `The run of ${startedAt} found none missed`);
  return is.warning(
    `The run of ${startedAt} fetched events that had not arrived: ${found.missed}`,
    "Look at the endpoint's deliveries in Stripe's Dashboard. A 400 there means that the signing secret is wrong.",
  );
}
