/** Call it while serving a request. `next build` loads every module, and has none of these. */
export function setting(name: "APP_URL" | "BILLHOOK_URL" | "BILLHOOK_SERVER_KEY"): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name} in the environment`);
  return value;
}
