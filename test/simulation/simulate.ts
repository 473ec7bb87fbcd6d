// One run: a random history meets a deployment full of faults. Then the faults stop, and the guarantees must hold.
import { DAY_MS, MINUTE_MS } from "../../lib/billing/common/time.ts";
import { DECLARATION_HOLD_MS, declareReceivers } from "../../lib/pipeline/delivery/declarations.ts";
import { applyRevision } from "../../lib/pipeline/deployment/deployment.ts";
import { scrambled } from "../../lib/testing/random.ts";
import { awsTransports } from "./aws-transports.ts";
import { Callers } from "./callers.ts";
import { History, USERS } from "./history.ts";
import * as guarantees from "./oracle/guarantees.ts";
import * as money from "./oracle/money.ts";
import { Truth } from "./oracle/truth.ts";
import { type State, stateOf } from "./oracle/views.ts";
import { Witness } from "./oracle/witness.ts";
import { connect, type Endpoint, type Transports } from "./receivers.ts";
import { referenceState } from "./reference.ts";
import { CATALOGUE, chooseEndpoints, EARLIER_CATALOGUE, START, settingsFor, stripeApi } from "./setup.ts";
import { Cloud, type Parts } from "./world/cloud.ts";
import { Dice, withEntropy } from "./world/dice.ts";
import { chooseRates, Faults } from "./world/faults.ts";
import { Loop } from "./world/loop.ts";
import type { World } from "./world/worker.ts";

export interface Options {
  parts?: Partial<Parts>;
  transports?: Transports;
  trace?: (line: string) => void;
}

/** Has only the free allowance, and asks for more than that. */
const SPENDTHRIFT = "user_spendthrift";

/** Some runs lose nothing on the way and have no sweeper, which would hide any other failure to recover. */
export const hasSweeper = (seed: number) => seed % 4 !== 0;

/** What is left of the sweeper: it applies a changed config. */
export async function withoutSweeping(context) {
  await declareReceivers(context, { withdrawBefore: context.clock.now() - DECLARATION_HOLD_MS });
  await applyRevision(context);
}

class Run {
  readonly witness = new Witness();
  readonly world: World;
  readonly cloud: Cloud;
  readonly #dice: Dice;
  readonly #isSwept: boolean;
  readonly #autoReplay: boolean;
  readonly #history: History;
  readonly #endpoints: Endpoint[];
  readonly #callers: Callers;
  /** Nearly everything is sent within this time, so a short one makes for races. */
  readonly #spanMs: number;

  constructor(seed: number, dice: Dice, { parts, transports = awsTransports(), trace }: Options) {
    const { witness } = this;
    this.#dice = dice;
    this.#isSwept = hasSweeper(seed);
    this.#autoReplay = this.#isSwept && dice.chance(0.5);
    this.#history = new History(dice.split(), (START - DAY_MS) / 1000);
    this.#endpoints = chooseEndpoints(dice);
    this.#spanMs = dice.pick([40, 400, 5000, 3 * MINUTE_MS]);
    const faults = new Faults(dice.split(), chooseRates(dice, { withLosses: this.#isSwept }));
    this.world = { loop: new Loop(START), dice: dice.split(), faults, trace };

    const settings = (catalogue) => settingsFor(catalogue, this.#endpoints, this.#autoReplay);
    const changesCatalogue = dice.chance(0.2);
    this.cloud = new Cloud(this.world, {
      settings: settings(changesCatalogue ? EARLIER_CATALOGUE : CATALOGUE),
      parts: { ...(!this.#isSwept && { sweep: withoutSweeping }), ...parts },
      transports: connect(this.#endpoints, witness, transports),
      stripe: stripeApi(this.#history),
      onChange: witness.onChange,
      violate: witness.violate,
    });
    witness.cloud = this.cloud;
    this.#callers = new Callers(this.world, this.cloud);
    if (changesCatalogue) this.#sometime(() => this.cloud.deploy(settings(CATALOGUE)));
  }

  #sometime(work: () => unknown, withinMs = this.#spanMs) {
    this.world.loop.after(this.#dice.between(0, withinMs), work);
  }

  #planTraffic() {
    const callers = this.#callers;
    const { stripe, apiCalls } = this.#history;
    for (const event of scrambled(stripe.events, this.#dice.random)) this.#sometime(() => callers.sendEvent(event));
    for (const [path, body] of apiCalls) this.#sometime(() => callers.post(path, body));
    for (const endpoint of this.#endpoints.filter(({ isDeclared }) => !isDeclared)) {
      this.#sometime(async () => {
        await callers.post("/v1/webhook-endpoints/register", { url: endpoint.address, events: endpoint.events });
        endpoint.owedFrom = this.witness.events.length;
        // The sweeper cannot tell whether a commit that was already in the making came before the registration.
        if (this.#isSwept) endpoint.owedSince = this.world.loop.now;
      });
    }
  }

  #planSpending() {
    const [dice, callers] = [this.#dice, this.#callers];
    const user = dice.pick(USERS);
    const spend = async (key: string) => {
      const amount = dice.between(2, 15);
      if (dice.chance(0.3)) return callers.consumeOnce(user, amount);
      this.witness.expect(guarantees.ONCE, key, await callers.changeUsage("consume", user, amount, key), true);
      if (dice.chance(0.3)) await callers.changeUsage("refund", user, amount - 1, key);
    };
    const overspend = async () => {
      const answers = await Promise.all(
        dice.times(5, 5, (n) => callers.changeUsage("consume", SPENDTHRIFT, 30, `${n}`)),
      );
      this.witness.expect(guarantees.ONCE, "grants of 30 out of 100", answers.filter(Boolean).length, 3);
    };
    dice.times(0, dice.pick([0, 5]), (n) => this.#sometime(() => spend(`job ${n}`)));
    if (dice.chance(0.2)) this.#sometime(overspend);
  }

  #planOperations() {
    const [dice, callers] = [this.#dice, this.#callers];
    const { events } = this.#history.stripe;
    dice.times(0, 2, () => this.#sometime(() => callers.replayEvent(dice.pick(events).id), 2 * this.#spanMs));
    if (dice.chance(0.3)) this.#sometime(() => callers.replayOneDelivery(), 30 * MINUTE_MS);
    if (dice.chance(0.2)) this.#sometime(() => callers.sendCustomerState(dice.pick(USERS)));
    if (dice.chance(0.1)) this.#sometime(callers.sendState);
    // These two leave to the sweeper what a crash or a stale index keeps from them.
    if (this.#isSwept && dice.chance(0.3)) this.#sometime(callers.replayDeliveries, 30 * MINUTE_MS);
    if (this.#isSwept && dice.chance(0.2)) this.#sometime(() => callers.pauseReceiver(dice.pick([1, 20 * MINUTE_MS])));
  }

  /** Gives the deliveries that stand as failed. */
  async #comeToRest() {
    if (!(await this.world.loop.run(DAY_MS))) this.witness.violate("it comes to rest", "not within a day");
    this.witness.expect("it comes to rest", "invocations that hang", this.cloud.running, 0);
    return guarantees.checkDeliveries(this.witness, this.#endpoints);
  }

  /** With every receiver up again, what failed gets through: by itself under `autoReplay`, or else when replayed. */
  async #catchUp() {
    const { witness } = this;
    for (const endpoint of this.#endpoints) endpoint.downUntil = 0;
    if (this.#autoReplay) this.cloud.sweepFor(120 * MINUTE_MS, 30 * MINUTE_MS);
    else this.#callers.replayDeliveries();
    witness.expect(guarantees.REACHES, "failures in the end", (await this.#comeToRest()).length, 0);
  }

  /** What the app would be sent if it lost its database. */
  async #presentState() {
    const { endpoints } = await this.cloud.observe("/v1/webhook-endpoints");
    const before = this.witness.events.length;
    this.#callers.sendState(endpoints.find(({ url }) => url === this.#endpoints[0].address).id);
    await this.#comeToRest();
    return this.witness.events.slice(before);
  }

  /** A Stripe id that has lost everything to the app's id is neither listed nor sent. */
  async #withoutStandIns(state: State): Promise<State> {
    const { customers: listed } = await this.cloud.observe("/v1/customers?limit=100");
    const isPresent = ([id, { objects }]) => objects.length || listed.some((customer) => customer.id === id);
    return { ...state, customers: new Map([...state.customers].filter(isPresent)) };
  }

  async play() {
    const { witness, world } = this;
    this.#planTraffic();
    this.#planSpending();
    this.#planOperations();
    // A message that waits behind a quarter of an hour of faults is left to the sweeper.
    world.loop.after(this.#dice.pick(this.#isSwept ? [1, 10, 40] : [1, 5]) * MINUTE_MS, () => {
      world.faults.rates = {};
    });
    if ((await this.#comeToRest()).length) await this.#catchUp();

    const truth = new Truth(this.#history);
    const customerIds = [...truth.customerIds, SPENDTHRIFT];
    const state = await stateOf(this.cloud, customerIds);
    guarantees.checkLedger(witness, truth);
    money.checkOneTimeEvents(witness, truth);
    await guarantees.checkUsage(witness, state, this.#callers.spent);
    money.checkState(witness, truth, state, await referenceState(this.#history, customerIds, witness.violate));
    money.checkAppCopy(witness, truth, state, this.#endpoints[0]);
    if (!this.#dice.chance(0.1)) return;
    money.checkSnapshotsHeard(witness, truth, await this.#withoutStandIns(state), await this.#presentState());
  }
}

export function simulate(seed: number, options: Options = {}) {
  const dice = new Dice(seed);
  return withEntropy(dice.split(), async () => {
    const run = new Run(seed, dice, options);
    await run.play();
    const { violations, events } = run.witness;
    return { violations, events, injected: run.world.faults.injected, items: run.cloud.store.items() };
  });
}
