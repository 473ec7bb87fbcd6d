// Generated histories, permuted and repeated, against a model that only looks at Stripe's objects as they end up.
import { scrambled, startBillhook } from "billhook/testing";
import fc from "fast-check";
import { expect, it } from "vitest";
import { config } from "../../simulation/catalogue.ts";
import { History } from "../../simulation/history.ts";
import { checkOneTimeEvents, checkSnapshotsHeard, checkTruth } from "../../simulation/oracle/money.ts";
import { Truth } from "../../simulation/oracle/truth.ts";
import { stateOf } from "../../simulation/oracle/views.ts";
import { Witness } from "../../simulation/oracle/witness.ts";
import { Dice } from "../../simulation/world/dice.ts";
import { DAY } from "../../support/billhook.ts";

const START = Date.UTC(2027, 0, 15);

async function play(seed: number, atOnce: boolean) {
  const dice = new Dice(seed);
  const history = new History(dice.split(), (START - DAY) / 1000);
  // With no key, such a purchase could not learn what it bought.
  fc.pre(
    history.purchases.every(
      ({ object }) => object.object !== "checkout.session" || object.payment_link || object.metadata.productKey,
    ),
  );
  const billhook = await startBillhook({ config: { ...config, notices: {} }, now: START });
  try {
    const app = await billhook.receiver();
    const events = scrambled(history.stripe.events, dice.random);
    const cut = dice.between(0, events.length);
    await billhook.send(events.slice(0, cut), { atOnce });
    for (const [path, body] of history.apiCalls) expect((await billhook.api("POST", path, body)).status).toBe(200);
    await billhook.send(events.slice(cut), { atOnce });

    const witness = new Witness();
    const observe = async (path, body) => (await billhook.api(body ? "POST" : "GET", path, body)).body;
    for (const days of [2, 40]) {
      await billhook.skip(days * DAY);
      const truth = new Truth(history, billhook.clock.now() / 1000);
      const state = await stateOf({ observe, observer: billhook.system.context }, truth.customerIds);
      checkTruth(witness, truth, state);
      checkSnapshotsHeard(witness, truth, state, app.events());
    }
    witness.events.push(...app.events());
    checkOneTimeEvents(witness, new Truth(history));
    expect(witness.violations).toEqual([]);
  } finally {
    await billhook.close();
  }
}

it("ends as the model does, in the API and in an app's copy, after days and after weeks", async () => {
  const numRuns = Number(process.env.MODEL_RUNS ?? 80);
  await fc.assert(fc.asyncProperty(fc.noShrink(fc.noBias(fc.nat())), fc.boolean(), play), { seed: 4, numRuns });
});
