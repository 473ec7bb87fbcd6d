// How many spends a second one customer's meter takes.
import { figure, type Section, table } from "../figures.ts";
import { record } from "../targets.ts";
import { MODEL } from "./contended-table.ts";
import { type LoadResult, offerLoad, percentileOf } from "./offered-load.ts";

const RATES = [50, 200, 400, 600, 800, 900, 1200, 2000];
const SECONDS = 10;
const SLOWEST_P99_MS = 100;

const isClean = (result: LoadResult): boolean =>
  result.accepted === result.offered && percentileOf(result, 99) < SLOWEST_P99_MS;

const rowOf = (rate: number, result: LoadResult): string[] =>
  [
    rate,
    result.accepted / SECONDS,
    result.refused,
    result.failed,
    ...[50, 99, 100].map((percent) => percentileOf(result, percent)),
    result.writeUnits / SECONDS,
  ].map((value) => figure(value));

export const contention: Section = async () => {
  const results: [number, LoadResult][] = [];
  for (const rate of RATES) results.push([rate, await offerLoad(rate, SECONDS)]);
  const firstUnclean = results.findIndex(([, result]) => !isClean(result));
  record("spendRate", RATES[(firstUnclean === -1 ? RATES.length : firstUnclean) - 1] ?? 0);
  const { callMs, transactionMs, lockMs, unitsPerSecond, burstMs } = MODEL;
  return [
    ...table(
      [
        "Offered a second",
        "Accepted a second",
        "Refused",
        "Failed",
        "Median ms",
        "p99 ms",
        "Slowest ms",
        "Write units a second",
      ],
      results.map(([rate, result]) => rowOf(rate, result)),
    ),
    "",
    `This is a model, since DynamoDB Local has no contention. Keyed spends arrive at random for ${SECONDS} s, on a meter that is new`,
    `and crosses its alerts on the way. A call takes ${callMs[0]} to ${callMs[1]} ms. A transaction takes ${transactionMs} ms and holds its items for ${lockMs},`,
    `and a write that overlaps it is refused as DynamoDB refuses it. An item takes ${figure(unitsPerSecond)} write units a second, by its size and`,
    `even when a condition fails, and can save up ${burstMs} ms of them. A refusal is a 503 with \`Retry-After\`. The times leave out the`,
    "gateway and the function's own work.",
  ];
};
