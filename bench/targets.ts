// The headline figures. Each section records those that it measures.
import { dollars, figure, table } from "./figures.ts";

interface Target {
  title: string;
  bound: "at most" | "at least";
  value: number;
  show(value: number): string;
}

const times = (value: number): string => `${figure(value, 2)}×`;
const cost = (title: string, value: number): Target => ({ title, bound: "at most", value, show: dollars });
const coldStart = (what: string): Target => ({
  title: `Cold start of ${what}, against the usual handler`,
  bound: "at most",
  value: 0.5,
  show: times,
});
const throughput = (what: string, value: number): Target => ({
  title: `Events a second in \`dev\`, ${what}, against the sync engine`,
  bound: "at least",
  value,
  show: times,
});

const TARGETS = {
  monthInside: cost("A month with 10,000 customers, from inside the account", 25),
  monthThroughGateway: cost("That month, through the gateway", 37),
  checksInside: cost("A million checks from inside the account", 0.45),
  events: cost("A million Stripe events, one by one", 13),
  loneSpends: cost("A million keyed spends that each come alone, with no receiver", 3.5),
  announcedSpends: cost("The same, with a receiver of every event", 10),
  burstSpends: cost("A million keyed spends in bursts", 3.5),
  batchedRecords: cost("A million records in full batches, for 10 customers", 0.25),
  settledHolds: cost("A million holds, each with its settling", 8),
  spendRate: { title: "Spends a second on one meter, in a model", bound: "at least", value: 800, show: figure },
  coldWebhook: coldStart("a webhook"),
  coldCheck: coldStart("a check"),
  coldSpend: coldStart("a spend"),
  projected: throughput("projected", 2),
  delivered: throughput("also delivered", 1.25),
} satisfies Record<string, Target>;

type Name = keyof typeof TARGETS;

const measured = new Map<string, number>();

export function record(name: Name, value: number): void {
  measured.set(name, Number(value.toFixed(2)));
}

/** A figure that this run did not measure keeps its row of `earlier`. */
export function targetsTable(earlier: readonly string[]): string[] {
  const rows = Object.entries(TARGETS).map(([name, { title, bound, value, show }]) => {
    const found = measured.get(name);
    const target = `${bound} ${show(value)}`;
    if (found === undefined) {
      const kept = earlier.find((line) => line.startsWith(`| ${title} |`));
      return kept?.slice(2, -2).split(" | ") ?? [title, "not measured", target, "no"];
    }
    const isMet = bound === "at most" ? found <= value : found >= value;
    return [title, show(found), target, isMet ? "yes" : "no"];
  });
  return table(["Measure", "Result", "Target", "Met"], rows);
}
