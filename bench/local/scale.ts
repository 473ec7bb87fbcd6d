// Whether an event costs the same with many customers, and with one whose history is long.
import { withCleanup } from "../cleanup.ts";
import { inChunks } from "../client.ts";
import { figure, machine, ratio, type Section, table } from "../figures.ts";
import { EVENTS_PER_CUSTOMER, largeCustomer, standardWorkload } from "../workload.ts";
import { Dev } from "./dev.ts";
import { CUSTOMERS, WARM_UP_EVENTS } from "./throughput.ts";

interface Cost {
  events: number;
  /** For each event. */
  wallMicros: number;
  cpuMicros: number;
  /** The most that was held after any chunk. */
  heldBytes: number;
}

function costOf(workload: Iterable<object>): Promise<Cost> {
  return withCleanup(async (defer) => {
    const dev = await Dev.start(defer);
    let [events, wallMs, cpuMs, heldBytes] = [0, 0, 0, 0];
    for (const webhooks of inChunks(workload, WARM_UP_EVENTS)) {
      const isWarm = dev.counts.projected > 0;
      const [cpuBefore, startedAt] = [await dev.ask("cpuMs"), performance.now()];
      await dev.play(webhooks);
      if (!isWarm) continue;
      events += webhooks.length;
      wallMs += performance.now() - startedAt;
      cpuMs += (await dev.ask("cpuMs")) - cpuBefore;
      heldBytes = Math.max(heldBytes, await dev.ask("heldBytes"));
    }
    return { events, wallMicros: (wallMs * 1000) / events, cpuMicros: (cpuMs * 1000) / events, heldBytes };
  });
}

export const scale: Section = async () => {
  const withWarmUp = (customers: number): Iterable<object> =>
    standardWorkload(WARM_UP_EVENTS / EVENTS_PER_CUSTOMER + customers);
  const standard = await costOf(withWarmUp(CUSTOMERS));
  const costs = {
    [`${figure(CUSTOMERS)} customers`]: standard,
    [`${figure(10 * CUSTOMERS)} customers`]: await costOf(withWarmUp(10 * CUSTOMERS)),
    "One customer with 10,000 invoices and 1,000 purchases": await costOf(largeCustomer(10_000)),
  };
  const rows = Object.entries(costs).map(([name, { events, wallMicros, cpuMicros, heldBytes }]) => [
    name,
    figure(events),
    `${figure(wallMicros)} µs (${ratio(wallMicros, standard.wallMicros)})`,
    `${figure(cpuMicros)} µs (${ratio(cpuMicros, standard.cpuMicros)})`,
    `${figure(heldBytes / 2 ** 20)} MB (${ratio(heldBytes, standard.heldBytes)})`,
  ]);
  return [...table(["", "Events timed", "Time for each", "CPU for each", "Memory held"], rows), "", machine()];
};
