// The same history with no fault, in its true order, one event at a time, under the final catalogue.
import type { History } from "./history.ts";
import { stateOf } from "./oracle/views.ts";
import { CATALOGUE, START, settingsFor, stripeApi } from "./setup.ts";
import { Cloud } from "./world/cloud.ts";
import { Dice } from "./world/dice.ts";
import { Faults } from "./world/faults.ts";
import { Loop } from "./world/loop.ts";

export async function referenceState(history: History, customerIds: string[], violate) {
  const [loop, dice] = [new Loop(START), new Dice(0)];
  const cloud = new Cloud(
    { loop, dice, faults: new Faults(dice, {}) },
    {
      settings: settingsFor(CATALOGUE, []),
      parts: { sweep: async () => {} },
      transports: () => ({}),
      stripe: stripeApi(history),
      violate,
    },
  );
  const calls = [
    ...history.apiCalls.map(
      ([path, body]) =>
        () =>
          cloud.postApi(path, body),
    ),
    ...history.stripe.events.map((event) => () => cloud.postWebhook(Buffer.from(JSON.stringify(event)))),
  ];
  for (const [n, call] of calls.entries()) loop.after(n * 10_000, call);
  await loop.run(Number.POSITIVE_INFINITY);
  return stateOf(cloud, customerIds);
}
