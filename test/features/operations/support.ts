import { owned, read, setUp } from "../../support/billhook.ts";
import { cliFor } from "../../support/cli.ts";

/** A system, its CLI, and beside the healthy app a `flaky` receiver of `customer.updated` that starts out down. */
export async function setUpOutage(options = {}) {
  const world = await setUp(options);
  const { billhook, s } = world;
  const outage = { status: 503 };
  const flaky = await billhook.receiver({ events: ["customer.updated"], answer: () => outage.status });
  const signUp = (...ids: string[]) => {
    for (const id of ids) s.subscribe(s.customer(), "price_pro", owned(id));
    return billhook.send(s.take(), { atOnce: true });
  };
  const statuses = async () =>
    (await all(billhook, "deliveries", `endpointId=${flaky.id}`)).map(({ status }) => status).sort();
  return { ...world, cli: cliFor(billhook), flaky, outage, signUp, statuses };
}

/** Follows a list to its end. */
export async function all(billhook, name: string, query = "", limit = 100) {
  const rows = [];
  for (let cursor = ""; ; ) {
    const page = await read(billhook, `/v1/${name}?limit=${limit}&${query}${cursor}`);
    rows.push(...(page.deliveries ?? page.events));
    if (page.nextCursor === null) return rows;
    cursor = `&cursor=${page.nextCursor}`;
  }
}

export const names = (count: number, prefix = "org") => Array.from({ length: count }, (_, n) => `${prefix}_${n}`);

/** A subscription event that cannot be read. */
export const unreadable = (s, fields = {}) =>
  s.emit("customer.subscription.updated", { id: s.id("sub"), object: "subscription", items: 7, ...fields });
