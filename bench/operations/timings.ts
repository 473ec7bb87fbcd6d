// Times each route, command and console view against a small history and a large one.
import assert from "node:assert/strict";
import { routes } from "../../lib/api/route-table.ts";
import { launchChromium } from "../../test/console/browser/chromium.ts";
import { withCleanup } from "../cleanup.ts";
import { figure, machine, median, ratio, type Section, Stopwatch, table } from "../figures.ts";
import { timeCommands, timeLongCommands } from "./commands.ts";
import { timeLastRoutes, timeRoutes } from "./routes.ts";
import { timeStripe } from "./stripe.ts";
import { withHistory } from "./subjects.ts";
import { timeViews } from "./views.ts";

const FEW = 1000;
const MANY = Number(process.env.BENCH_CUSTOMERS ?? 100_000);
const ROUNDS = 3;
const SLOWEST_SHOWN = 4;

const KINDS = ["routes", "commands", "views"] as const;

type Kind = (typeof KINDS)[number];
type Timings = Map<string, number>;

function timeEverything(customers: number): Promise<Record<Kind, Timings> & { exportMiB: number }> {
  return withCleanup(async (defer) => {
    const subjects = await withHistory(defer, customers);
    const [api, cli, views] = [new Stopwatch(), new Stopwatch(), new Stopwatch()];
    for (let round = 0; round < ROUNDS; round++) {
      await timeRoutes(api, subjects, round);
      await timeCommands(cli, subjects);
    }
    const browser = await launchChromium();
    defer(() => browser.close());
    const page = await browser.newPage();
    await page.goto(subjects.dev.consoleLink);
    await page.getByRole("heading", { name: "Traffic" }).waitFor();
    for (let round = 0; round < ROUNDS; round++) await timeViews(views, subjects, page);
    await page.close();
    for (let round = 0; round < ROUNDS; round++) await timeStripe(api, cli, subjects, round);
    const exportMiB = await timeLongCommands(cli, subjects);
    await timeLastRoutes(api, subjects);
    return { routes: api.medians(), commands: cli.medians(), views: views.medians(), exportMiB };
  });
}

const row = (name: string, few: number, many: number): string[] => [
  name,
  `${figure(few, 1)} ms`,
  `${figure(many, 1)} ms`,
  ratio(many, few),
];

/** Slowest first. */
const rowsOf = (few: Timings, many: Timings): string[][] =>
  [...many].sort(([, a], [, b]) => b - a).map(([name, ms]) => row(`\`${name}\``, few.get(name) as number, ms));

function requireEveryRoute(timings: Timings): void {
  const timed = [...timings.keys()].map((name) => name.split("?")[0]);
  const untimed = routes.map(({ method, path }) => `${method} ${path}`).filter((name) => !timed.includes(name));
  assert.deepEqual(untimed, [], "These routes are not timed");
}

export const operations: Section = async () => {
  const few = await timeEverything(FEW);
  requireEveryRoute(few.routes);
  const many = await timeEverything(MANY);
  const headings = ["", `${figure(FEW)} customers`, `${figure(MANY)} customers`, "Ratio"];
  const everyRow = KINDS.flatMap((kind) => rowsOf(few[kind], many[kind]));
  console.error(table(headings, everyRow).join("\n"));
  const summary = KINDS.flatMap((kind) => [
    row(
      `**The median of ${many[kind].size} ${kind}**`,
      median([...few[kind].values()]),
      median([...many[kind].values()]),
    ),
    ...rowsOf(few[kind], many[kind]).slice(0, SLOWEST_SHOWN),
  ]);
  const memory = `The export used at most ${figure(few.exportMiB)} MiB and ${figure(many.exportMiB)} MiB.`;
  return [...table(headings, summary), "", memory, machine()];
};
