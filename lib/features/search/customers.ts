// Lists customers. Each filter has an index of its own, so a page costs the same however many customers there are.
import type { SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import type { Context } from "../../engine/ports.ts";
import { type Paging, type Placed, search } from "../../engine/store/bounded.ts";
import { parseRef, type Ref, shardsOf, startingWith } from "../../engine/store/keys.ts";
import { indexPage, itemPage, type Page } from "../../engine/store/reading.ts";
import { directoryOf, readRecords } from "../../engine/store/tables.ts";
import { customers, subscriptions } from "../../pipeline/records/records.ts";
import { findById } from "./ids.ts";
import { emailList, emailsOf, folded, NAME_LIST, namePrefix, planPrefix, standingList, standingOf } from "./items.ts";
import { type Candidate, listedView, readCandidates } from "./listed.ts";
import { type ListedCustomer, STANDINGS, type Standing } from "./views.ts";

export interface CustomerFilter {
  /** An email, the start of a name, or an id. */
  q?: string | undefined;
  plan?: string | undefined;
  status?: Standing | undefined;
}

/** Somewhere to find customers. */
interface Source {
  /** Customers' ids. */
  read(paging: Paging): Promise<Page<Placed<string>>>;
  /** Whether the record bears the index out. It is false for one that an earlier source or place gives too. */
  confirms(candidate: Candidate, place: string): boolean;
}

const isChosen = ({ plan, status }: CustomerFilter, subscription: SubscriptionSnapshot): boolean =>
  (!plan || subscription.planKey === plan) && (!status || standingOf(subscription) === status);

function passes({ settings }: Context, filter: CustomerFilter, candidate: Candidate): boolean {
  if (candidate.record.erased || candidate.isVacated) return false;
  if (candidate.subscriptions.length) return candidate.subscriptions.some((each) => isChosen(filter, each));
  return !filter.status && (!filter.plan || filter.plan === settings.catalogue.defaultProduct);
}

const everyone = ({ store }: Context): Source => ({
  async read(paging): Promise<Page<Placed<string>>> {
    const { rows, next } = await indexPage(store, { pks: shardsOf(directoryOf(customers.kind)), ...paging });
    return { rows: rows.map(({ key, index }) => [index.sk, parseRef(key.pk as Ref).id]), next };
  },
  confirms: () => true,
});

const subscribers = ({ store }: Context, filter: CustomerFilter): Source => ({
  async read(paging): Promise<Page<Placed<string>>> {
    const pks = (filter.status ? [filter.status] : STANDINGS).map(standingList).flatMap(shardsOf);
    const range = filter.plan ? startingWith(planPrefix(filter.plan)) : {};
    const { rows, next } = await indexPage(store, { pks, ...range, ...paging });
    const ids = rows.map(({ key }) => parseRef(key.sk as Ref).id);
    const records = await readRecords(store, subscriptions, ids);
    const placed = rows.flatMap(({ index }, n): Placed<string>[] => {
      const customerId = records[n]?.snapshot?.customerId;
      return customerId ? [[index.sk, customerId]] : [];
    });
    return { rows: placed, next };
  },
  confirms(candidate, place): boolean {
    const first = candidate.subscriptions.find((each) => isChosen(filter, each));
    return !!first && place === planPrefix(first.planKey) + first.stripeSubscriptionId;
  },
});

async function matchesOf(context: Context, q: string): Promise<Source[]> {
  const { store } = context;
  const ownerId = (await findById(context, q.trim()))?.customerId;
  const hasEmail = ({ record }: Candidate): boolean => emailsOf(record).includes(folded(q));
  const hasName = ({ record }: Candidate): boolean => folded(record.snapshot?.name ?? "").startsWith(folded(q));
  const byId: Source = {
    read: async ({ after }) => ({ rows: ownerId && !after ? [["id", ownerId]] : [], next: undefined }),
    confirms: () => true,
  };
  const byEmail: Source = {
    async read(paging): Promise<Page<Placed<string>>> {
      const { rows, next } = await itemPage(store, { pks: [emailList(q)], ...paging });
      return { rows: rows.map(({ sk }) => [sk, sk]), next };
    },
    confirms: (candidate) => candidate.id !== ownerId && hasEmail(candidate),
  };
  const byName: Source = {
    async read(paging): Promise<Page<Placed<string>>> {
      const range = { pks: shardsOf(NAME_LIST), ...startingWith(namePrefix(q)) };
      const { rows, next } = await indexPage(store, { ...range, ...paging });
      return { rows: rows.map(({ key, index }) => [index.sk, key.sk]), next };
    },
    confirms: (candidate) => candidate.id !== ownerId && !hasEmail(candidate) && hasName(candidate),
  };
  return folded(q) ? [byId, byEmail, byName] : [byId];
}

/** Customers on the default product have no subscription to be listed by, and are most often the majority. */
async function sourcesOf(context: Context, filter: CustomerFilter): Promise<Source[]> {
  const { q, plan, status } = filter;
  if (q) return matchesOf(context, q);
  const needsSubscription = status || (plan && plan !== context.settings.catalogue.defaultProduct);
  return [needsSubscription ? subscribers(context, filter) : everyone(context)];
}

/** A place in the whole list is the number of a source, and then a place in that. */
export const isCustomerPlace = (place: string): boolean => /^[0-2]:/.test(place);

export async function listCustomers(
  context: Context,
  filter: CustomerFilter,
  paging: Paging,
): Promise<Page<ListedCustomer>> {
  const sources = await sourcesOf(context, filter);

  async function read({ after = "0:", limit }: Paging): Promise<Page<Placed<Candidate>>> {
    const number = Number(after[0]);
    const source = sources[number];
    if (!source) return { rows: [], next: undefined };
    const page = await source.read({ after: after.slice(2) || undefined, limit });
    const ids = page.rows.map(([, id]) => id);
    const candidates = await readCandidates(context, ids);
    const rows = page.rows.flatMap(([place], n): Placed<Candidate>[] => {
      const candidate = candidates[n] as Candidate;
      return source.confirms(candidate, place) ? [[`${number}:${place}`, candidate]] : [];
    });
    if (page.next !== undefined) return { rows, next: `${number}:${page.next}` };
    const rest = await read({ after: `${number + 1}:`, limit });
    return { rows: [...rows, ...rest.rows], next: rest.next };
  }

  const { rows, next } = await search(read, (candidate) => passes(context, filter, candidate), paging);
  return { rows: rows.map((candidate) => listedView(context, candidate)), next };
}
