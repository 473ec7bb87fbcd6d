// A meter as the manual tells it: a plain list with one part for each allowance, pack and grant, changed at the very
// time that something happens. It shares no code with the product.

interface Part {
  kind: "allowance" | "expiring" | "rollover" | "lasting";
  size: number;
  /** Below 0 after a downgrade. */
  left: number;
  endsAt: number;
  spentThisPeriod: number;
  isOver?: boolean;
  isRefunded?: boolean;
}

interface Period {
  consumed: number;
  overage: number;
  returned: number;
}

interface Hold {
  amount: number;
  lapsesAt: number;
  taken: { part: Part; amount: number }[];
  period: Period;
  overageBefore: number;
}

export const PLANS = {
  free: { included: 100, rollover: 0, overage: 0 },
  pro: { included: 1000, rollover: 0, overage: 500 },
  saver: { included: 400, rollover: 600, overage: 0 },
};

type Plan = keyof typeof PLANS;

const NEVER = Number.POSITIVE_INFINITY;
const total = (amounts: number[]) => amounts.reduce((a, b) => a + b, 0);
const newPart = (kind: Part["kind"], size: number, endsAt = NEVER): Part => ({
  kind,
  size,
  left: size,
  endsAt,
  spentThisPeriod: 0,
});
const newPeriod = (): Period => ({ consumed: 0, overage: 0, returned: 0 });

/** The first time after `now` that falls on the anchor's day of the month. Anchors are on the 28th or before. */
function anniversaryAfter(anchor: number, now: number) {
  const date = new Date(anchor);
  while (date.getTime() <= now) date.setUTCMonth(date.getUTCMonth() + 1);
  return date.getTime();
}

export class ListOfParts {
  plan: Plan = "free";
  overageEnabled = false;
  debt = 0;
  period = newPeriod();
  holds: Hold[] = [];
  readonly #endedPeriods: Period[] = [];
  #free: Part;
  #paid: { anchor: number; allowance: Part; rollover: Part } | null = null;
  #credits: Part[] = [newPart("lasting", 0)];
  /** Credits that were spent, and whose money then went back. */
  #owed = 0;
  /** What the free allowance's period had counted before a subscription took over. */
  #freeConsumed = 0;

  constructor(public now: number) {
    this.#free = newPart("allowance", PLANS.free.included, anniversaryAfter(0, now));
  }

  get #allowance() {
    return this.#paid?.allowance ?? this.#free;
  }

  get #lasting() {
    return this.#credits.filter(({ kind }) => kind === "lasting");
  }

  get #expiring() {
    return this.#credits
      .filter(({ kind, isOver }) => kind === "expiring" && !isOver)
      .sort((a, b) => a.endsAt - b.endsAt);
  }

  get #inOrder() {
    const ending = [this.#allowance, ...this.#expiring].sort((a, b) => a.endsAt - b.endsAt);
    return [...ending, ...(this.#paid ? [this.#paid.rollover] : []), ...this.#lasting];
  }

  get #overageRoom() {
    const open = this.holds.filter(({ period }) => period === this.period);
    const held = total(open.map(({ amount, taken }) => amount - total(taken.map((some) => some.amount))));
    return this.overageEnabled ? Math.max(0, PLANS[this.plan].overage - this.period.overage - held) : 0;
  }

  get balance() {
    return {
      balance: total(this.#inOrder.map(({ left }) => Math.max(0, left))),
      included: PLANS[this.plan].included,
      consumed: this.period.consumed + (this.#paid ? 0 : this.#freeConsumed),
      overage: this.period.overage,
      held: total(this.holds.map(({ amount }) => amount)),
      debt: this.debt,
      resets: new Date(this.#allowance.endsAt).toISOString(),
    };
  }

  /** Oldest first. */
  get closedOverage() {
    const closed = this.#endedPeriods.filter((ended) => !this.holds.some(({ period }) => period === ended));
    return closed.map(({ overage, returned }) => overage - returned).filter((overage) => overage > 0);
  }

  canTake = (amount: number) => amount <= this.balance.balance + this.#overageRoom;

  #take(amount: number, from = this.#inOrder) {
    let wanted = amount;
    return from.flatMap((part) => {
      const some = Math.min(wanted, Math.max(0, part.left));
      part.left -= some;
      wanted -= some;
      return some ? [{ part, amount: some }] : [];
    });
  }

  /** Gives how much of the amount the parts had. */
  #spend(amount: number) {
    const taken = this.#take(amount);
    for (const some of taken) some.part.spentThisPeriod += some.amount;
    return total(taken.map((some) => some.amount));
  }

  /** Of the credits that last, the oldest are always the ones that count as spent. */
  #pourLasting(amount: number) {
    let rest = amount;
    for (const part of this.#lasting.reverse()) {
      part.left = part === this.#credits[0] ? rest : Math.min(rest, part.size);
      rest -= part.left;
    }
  }

  #payUp() {
    this.#owed -= total(this.#take(this.#owed, [...this.#lasting, ...this.#expiring]).map(({ amount }) => amount));
    this.#pourLasting(total(this.#lasting.map(({ left }) => left)));
    this.debt -= this.#spend(this.debt);
  }

  #giveBack(part: Part, amount: number) {
    const to = part.isRefunded ? this.#credits[0] : part;
    to.left += amount;
  }

  record(amount: number) {
    const uncovered = amount - this.#spend(amount);
    const overage = Math.min(uncovered, this.#overageRoom);
    this.period.consumed += amount;
    this.period.overage += overage;
    this.debt += uncovered - overage;
  }

  /** No more than the period has consumed. */
  refund(amount: number) {
    let rest = amount;
    const undo = (most: number) => {
      const some = Math.min(rest, most);
      rest -= some;
      return some;
    };
    this.period.consumed -= amount;
    this.debt -= undo(this.debt);
    this.period.overage -= undo(this.period.overage);
    for (const part of this.#inOrder.reverse()) {
      const some = undo(part.spentThisPeriod);
      part.spentThisPeriod -= some;
      this.#giveBack(part, some);
    }
    this.#payUp();
  }

  hold(amount: number, lapsesAt: number) {
    const hold = {
      amount,
      lapsesAt,
      taken: this.#take(amount),
      period: this.period,
      overageBefore: this.period.overage,
    };
    this.holds.push(hold);
    return hold;
  }

  settle(hold: Hold, amount: number) {
    if (!this.holds.includes(hold)) return this.record(amount);
    this.holds = this.holds.filter((other) => other !== hold);
    const { period } = hold;
    const isCurrent = period === this.period;
    let toSpend = Math.min(amount, hold.amount);
    let toCover = Math.max(0, period.overage - hold.overageBefore);
    period.consumed += toSpend;
    for (const { part, amount: taken } of hold.taken) {
      const spent = Math.min(taken, toSpend);
      const covering = Math.min(taken - spent, toCover);
      [toSpend, toCover] = [toSpend - spent, toCover - covering];
      period.overage -= covering;
      if (isCurrent) part.spentThisPeriod += spent + covering;
      if (!part.isOver || part.isRefunded) this.#giveBack(part, taken - spent - covering);
      else if (!isCurrent && part.kind === "allowance") period.returned += taken - spent - covering;
    }
    this.#payUp();
    period.overage += toSpend - (isCurrent ? this.#spend(toSpend) : 0);
    this.record(Math.max(0, amount - hold.amount));
  }

  add(size: number, endsAt = NEVER) {
    const part = newPart(endsAt === NEVER ? "lasting" : "expiring", size, endsAt);
    this.#credits.push(part);
    this.#payUp();
    return part;
  }

  revoke(part: Part) {
    if (part.kind === "expiring") return void Object.assign(part, { isOver: true });
    const held = this.holds.flatMap(({ taken }) =>
      taken.filter((some) => some.part.kind === "lasting" && !some.part.isOver),
    );
    const [free, unspent] = [total(this.#lasting.map(({ left }) => left)), part.left];
    this.#pourLasting(Math.max(0, free + total(held.map(({ amount }) => amount)) - this.#owed));
    const taken = part.left;
    let fromHolds = taken - unspent;
    for (const hold of this.holds) {
      hold.taken = hold.taken.flatMap((some) => {
        const gone = held.includes(some) ? Math.min(fromHolds, some.amount) : 0;
        fromHolds -= gone;
        return [
          { part: { ...part, isOver: true }, amount: gone },
          { ...some, amount: some.amount - gone },
        ];
      });
    }
    part.size -= taken;
    this.#pourLasting(free - unspent);
  }

  refundPayment(part: Part) {
    if (part.isOver) return;
    this.#owed += part.size - part.left;
    Object.assign(part, { size: 0, left: 0, isRefunded: true });
    this.#payUp();
  }

  #endPeriod() {
    if (!this.#paid) this.#freeConsumed += this.period.consumed;
    for (const part of this.#inOrder) part.spentThisPeriod = 0;
    this.#endedPeriods.push(this.period);
    this.period = newPeriod();
  }

  changePlan(plan: Plan) {
    const { included } = PLANS[plan];
    if (plan === "free" || !this.#paid) this.#endPeriod();
    if (plan === "free") {
      for (const part of [this.#paid.allowance, this.#paid.rollover]) part.isOver = true;
      this.#paid = null;
    } else if (this.#paid) {
      const { allowance } = this.#paid;
      Object.assign(allowance, { size: included, left: allowance.left + included - allowance.size });
    } else {
      const allowance = newPart("allowance", included, anniversaryAfter(this.now, this.now));
      this.#paid = { anchor: this.now, allowance, rollover: newPart("rollover", 0) };
    }
    this.plan = plan;
    this.#payUp();
  }

  #reset() {
    const { included, rollover } = PLANS[this.plan];
    if (this.#allowance.endsAt === this.now) this.#endPeriod();
    if (this.#free.endsAt === this.now) {
      this.#free.isOver = true;
      this.#free = newPart("allowance", PLANS.free.included, anniversaryAfter(0, this.now));
      this.#freeConsumed = 0;
    }
    const paid = this.#paid;
    if (paid?.allowance.endsAt !== this.now) return;
    paid.rollover.left = Math.min(rollover, paid.rollover.left + Math.max(0, paid.allowance.left));
    paid.allowance.isOver = true;
    paid.allowance = newPart("allowance", included, anniversaryAfter(paid.anchor, this.now));
  }

  passTime(until: number) {
    for (;;) {
      const ends = [this.#free, ...this.#inOrder].map(({ endsAt }) => endsAt);
      const next = Math.min(...ends, ...this.holds.map(({ lapsesAt }) => lapsesAt));
      this.now = Math.min(next, until);
      if (next > until) return;
      for (const hold of this.holds) if (hold.lapsesAt === next) this.settle(hold, 0);
      this.#reset();
      for (const part of this.#expiring) if (part.endsAt === next) part.isOver = true;
      this.#payUp();
    }
  }
}
