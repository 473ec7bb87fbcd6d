// Small parts that many of Stripe's objects share.
import type Stripe from "stripe";

export const HOUR = 3600;
export const DAY = 24 * HOUR;

type Words<Text> = Text extends `${infer Word} ${infer Rest}` ? Word | Words<Rest> : Text;

/** The named fields, all null. Names are separated by spaces. */
export function nulls<const Lines extends string[]>(...lines: Lines): Record<Words<Lines[number]>, null> {
  const names = lines.flatMap((line) => line.split(" "));
  return Object.fromEntries(names.map((name) => [name, null])) as Record<Words<Lines[number]>, null>;
}

/** A decimal travels as text, and Stripe's client makes the object. */
export const decimal = (value: number): Stripe.Decimal => String(value) as unknown as Stripe.Decimal;

export const idOf = (reference: string | { id: string }): string =>
  typeof reference === "string" ? reference : reference.id;

export function listOf<Item>(data: Item[], url: string, limit: number = data.length): Stripe.ApiList<Item> {
  return { object: "list", data: data.slice(0, limit), has_more: data.length > limit, url };
}

/** An empty value removes its key, and an empty update removes them all. */
export function mergeMetadata(
  current: Stripe.Metadata | null,
  update: Stripe.Emptyable<Stripe.MetadataParam> | undefined,
): Stripe.Metadata {
  if (update === "" || update === null) return {};
  const kept = Object.entries({ ...current, ...update }).filter(([, value]) => value !== "");
  return Object.fromEntries(kept.map(([key, value]) => [key, String(value)]));
}

type Given<Params> = { [Name in keyof Params]?: Exclude<Params[Name], ""> };

/** The parameters that were sent, as changes to an object. An empty one unsets its field. */
export function given<Params extends object>(params: Params): Given<Params> {
  const sent = Object.entries(params).filter(([, value]) => value !== undefined);
  return Object.fromEntries(sent.map(([name, value]) => [name, value === "" ? null : value])) as Given<Params>;
}
