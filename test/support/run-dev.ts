// The built `billhook dev`, in a folder of its own, on its starter config.

import { clientOf, SECRETS } from "../upgrade/surroundings.ts";
import { temporaryFolder } from "./folder.ts";
import { spawnDev } from "./program.ts";

export async function runDev(flags: string[], cwd = temporaryFolder()) {
  const env = { STRIPE_WEBHOOK_SECRET: SECRETS.webhookSecrets[0], BILLHOOK_SERVER_KEY: SECRETS.serverKey };
  const dev = spawnDev(cwd, flags, env);
  const [, url] = await dev.printed(/API +(\S+)/);

  async function overHttp({ method, path, query, headers, body }) {
    const response = await fetch(`${url}${path}?${query}`, { method, headers, body: body.length ? body : null });
    return { status: response.status, body: await response.text() };
  }
  return { ...dev, cwd, ...clientOf(overHttp, Date.now) };
}
