// A meter as the manual tells it: a plain list with one part for each allowance, pack and grant, changed at the very
// time that something happens. It shares no code with the product.

interface Part {
  kind: "allowance" | "expiring" | "rollover" | "lasting" | "overage" | "debt" | "gone";
  size: number;
  /** Below 0 after a downgrade. */
  left: number;
  endsAt: number;
  isOver?: boolean;
  isRefunded?: boolean;
  /** For an allowance that has reset: where what a hold gives back of it goes. */
  rollsInto?: Part;
}

interface Use {
  part: Part;
  amount: number;
  /** Its part ended under the hold. Such a use can serve no other, or only the overage and debt that the hold caused. */
  state?: "ended" | "lapsed";
}

interface Period {
  consumed: number;
  overage: number;
  uses: Use[];
}

interface Hold {
  amount: number;
  lapsesAt: number;
  taken: Use[];
  period: Period;
  consumedBefore: number;
}

export const PLANS = {
  free: { included: 100, rollover: 0, overage: 0 },
  pro: { included: 1000, rollover: 0, overage: 500 },
  saver: { included: 400, rollover: 600, overage: 0 },
};

type Plan = keyof typeof PLANS;

const REMEMBERED_MS = 200 * 86_400_000;
const NEVER = Number.POSITIVE_INFINITY;
const total = (amounts: number[]) => amounts.reduce((a, b) => a + b, 0);
const newPart = (kind: Part["kind"], size: number, endsAt = NEVER): Part => ({
  kind,
  size,
  left: size,
  endsAt,
});
const newPeriod = (): Period => ({ consumed: 0, overage: 0, uses: [] });
const [OVERAGE, DEBT, GONE] = (["overage", "debt", "gone"] as const).map((kind) => newPart(kind, 0));
const sizeOf = (uses: Use[]) => total(uses.map(({ amount }) => amount));

/** Removes so much from the front of the list, and gives it. */
function cut(uses: Use[], amount: number) {
  const front: Use[] = [];
  for (let rest = amount; rest > 0 && uses.length; ) {
    const use = uses.shift();
    const some = Math.min(rest, use.amount);
    if (some < use.amount) uses.unshift({ ...use, amount: use.amount - some });
    if (some > 0) front.push({ ...use, amount: some });
    rest -= some;
  }
  return front;
}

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
  /** What expiring credits paid of that, and how many lasting ones had been given by then. */
  #cover = { uses: [] as Use[], lastingThen: 0, at: 0 };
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
    return closed.map(({ overage }) => overage).filter((overage) => overage > 0);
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

  #count(period: Period, uses: Use[]) {
    period.uses.push(...uses);
    period.consumed += sizeOf(uses);
    period.overage += sizeOf(uses.filter(({ part }) => part === OVERAGE));
    this.debt += sizeOf(uses.filter(({ part }) => part === DEBT));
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
    const rollover = this.#paid?.rollover;
    if (rollover && PLANS[this.plan].rollover) rollover.left = Math.min(rollover.left, PLANS[this.plan].rollover);
    const payFromLasting = () => {
      this.#pourLasting(total(this.#lasting.map(({ left }) => left)));
      this.#owed -= sizeOf(this.#take(this.#owed, this.#lasting));
    };
    payFromLasting();

    // Only lasting credits that came after the cover may be left while it stands.
    const cover = this.#cover;
    if (this.now - cover.at >= REMEMBERED_MS) cover.uses = [];
    const given = total(this.#lasting.map(({ size }) => size));
    cover.lastingThen = Math.min(cover.lastingThen, given);
    const notOwed = total(this.#lasting.map(({ left }) => left)) - (given - cover.lastingThen);
    const returned = cut(cover.uses.reverse(), notOwed);
    cover.uses.reverse();
    this.#giveBack(this.period, returned);
    this.#owed += sizeOf(returned);
    payFromLasting();

    const taken = this.#take(this.#owed, this.#expiring);
    this.#owed -= sizeOf(taken);
    if (taken.length) this.#cover = { uses: [...cover.uses, ...taken], lastingThen: given, at: this.now };
    const paid = this.#take(this.debt);
    this.debt -= sizeOf(paid);
    for (const period of [...this.#endedPeriods, this.period]) {
      period.uses = period.uses.flatMap((use) => {
        const some = use.part === DEBT ? cut(paid, use.amount) : [];
        return [...some, { ...use, amount: use.amount - sizeOf(some) }].filter(({ amount }) => amount > 0);
      });
    }
  }

  #giveBack(period: Period, uses: Use[], sign = 1) {
    for (const { part, amount } of uses) {
      if (part === OVERAGE) period.overage -= sign * amount;
      else if (part === DEBT) this.debt -= sign * amount;
      else if (part.kind === "lasting" || part.isRefunded) this.#credits[0].left += sign * amount;
      else (part.rollsInto ?? part).left += sign * amount;
    }
  }

  record(amount: number) {
    const taken = this.#take(amount);
    const uncovered = amount - sizeOf(taken);
    const overage = Math.min(uncovered, this.#overageRoom);
    this.#count(this.period, [
      ...taken,
      { part: OVERAGE, amount: overage },
      { part: DEBT, amount: uncovered - overage },
    ]);
  }

  /** No more than the period has consumed. */
  refund(amount: number) {
    const { period } = this;
    period.consumed -= amount;
    const kept = cut(period.uses, period.consumed);
    this.#giveBack(period, period.uses);
    period.uses = kept;
    for (const hold of this.holds) {
      if (hold.period === period) hold.consumedBefore = Math.min(hold.consumedBefore, period.consumed);
    }
    this.#payUp();
  }

  hold(amount: number, lapsesAt: number) {
    const hold = {
      amount,
      lapsesAt,
      taken: this.#take(amount),
      period: this.period,
      consumedBefore: this.period.consumed,
    };
    this.holds.push(hold);
    return hold;
  }

  /** What came after a hold is spent again, as if the hold had never had what it gives back. */
  #release(hold: Hold, unused: Use[]) {
    const { period } = hold;
    const order = [...this.#inOrder, OVERAGE, DEBT];
    const rankOf = ({ part }: Use) => order.indexOf(part.kind === "lasting" ? this.#credits[0] : part);
    let owed = this.#owed;
    let spare = unused.flatMap(({ part, amount, state }) => {
      if (part === GONE || state === "ended" || (part.isRefunded && part.kind === "expiring")) return [];
      const isCounted = part.kind === "lasting";
      const short = Math.min(amount, isCounted ? owed : part.isOver ? 0 : Math.max(0, -part.left));
      if (isCounted) owed -= short;
      return [{ part, amount: amount - short, state }];
    });
    const spendAgain = (uses: Use[]) =>
      uses.flatMap((use) => {
        const choice = [use, ...spare].sort((a, b) => rankOf(a) - rankOf(b));
        const chosen = cut(choice, use.amount);
        spare = choice.filter(({ part }) => part !== OVERAGE && part !== DEBT);
        return chosen;
      });
    const swap = (before: Use[], after: Use[]) => {
      this.#giveBack(period, before);
      this.#giveBack(period, after, -1);
      return after;
    };
    this.#giveBack(period, unused);
    const earlier = cut(period.uses, hold.consumedBefore);
    period.uses = [...earlier, ...swap(period.uses, spendAgain(period.uses))];
    for (const later of this.holds.slice(this.holds.indexOf(hold) + 1).filter((other) => other.period === period)) {
      const wanted = [...later.taken, { part: OVERAGE, amount: later.amount - sizeOf(later.taken) }];
      later.taken = swap(
        later.taken,
        spendAgain(wanted).filter(({ part }) => part !== OVERAGE),
      );
    }
  }

  settle(hold: Hold, amount: number) {
    if (!this.holds.includes(hold)) return this.record(amount);
    const { period } = hold;
    const used = Math.min(amount, hold.amount);
    const spent = cut(hold.taken, used);
    this.#release(hold, hold.taken);
    this.holds = this.holds.filter((other) => other !== hold);
    this.#owed -= total(this.#take(this.#owed, this.#lasting).map(({ amount }) => amount));
    const takenNow = period === this.period ? this.#take(used - sizeOf(spent)) : [];
    this.#count(period, [...spent, ...takenNow, { part: OVERAGE, amount: used - sizeOf([...spent, ...takenNow]) }]);
    this.record(amount - used);
    this.#payUp();
  }

  /** What is held of credits that end can still cover the overage and debt that came before their end. */
  #end(part: Part) {
    part.isOver = true;
    for (const hold of this.holds.filter(({ period }) => period === this.period)) {
      const since = [...this.period.uses];
      cut(since, hold.consumedBefore);
      const caused = sizeOf(since.filter((use) => use.part === OVERAGE || use.part === DEBT));
      hold.taken = hold.taken.flatMap((use) => {
        const lapsed = Math.min(use.amount, caused);
        const ended: Use = { part, amount: use.amount - lapsed, state: "ended" };
        return use.part === part ? [ended, { part, amount: lapsed, state: "lapsed" }] : use;
      });
    }
  }

  add(size: number, endsAt = NEVER) {
    const part = newPart(endsAt === NEVER ? "lasting" : "expiring", size, endsAt);
    this.#credits.push(part);
    this.#payUp();
    return part;
  }

  revoke(part: Part) {
    if (part.kind === "expiring") return void (part.isOver || this.#end(part));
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
          { part: GONE, amount: gone },
          { ...some, amount: some.amount - gone },
        ];
      });
    }
    part.size -= taken;
    this.#pourLasting(free - unspent);

    const newer = total(this.#lasting.slice(this.#lasting.indexOf(part) + 1).map(({ size }) => size));
    const newestFirst = [
      { part, amount: Math.max(0, newer - (free + sizeOf(held) - this.#owed)) },
      { part: GONE, amount: part.size },
      { part, amount: NEVER },
    ];
    const marked = this.period.uses
      .toReversed()
      .flatMap((use) => (use.part.kind === "lasting" ? cut(newestFirst, use.amount) : use));
    this.period.uses = marked.reverse();
  }

  refundPayment(part: Part) {
    if (part.isOver && this.now - part.endsAt >= REMEMBERED_MS) return;
    this.#owed += part.size - part.left;
    Object.assign(part, { size: 0, left: 0, isRefunded: true });
    this.#payUp();
  }

  #endPeriod() {
    if (!this.#paid) this.#freeConsumed += this.period.consumed;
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
    if (rollover && paid.allowance.left >= 0) paid.allowance.rollsInto = paid.rollover;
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
      for (const part of this.#expiring) if (part.endsAt === next) this.#end(part);
      this.#payUp();
    }
  }
}
