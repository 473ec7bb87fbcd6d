// Reads a form-encoded request into the SDK's parameter types. The compiler checks each name against them.
import type Stripe from "stripe";
import { invalid, missingParam } from "../state/refusal.ts";

export type FormValue = string | Form;
export interface Form {
  [name: string]: FormValue;
}

/** `param` is the value's name in errors. */
export type Reader<Value> = (value: FormValue | undefined, param: string) => Value;

/** `a[0][b]=c` as nested values, where a list is an array. */
export function parseForm(encoded: string): Form {
  const form: Form = {};
  for (const [name, value] of new URLSearchParams(encoded)) {
    const path = name.replaceAll("]", "").split("[");
    if (path.includes("__proto__")) throw invalid(`Invalid parameter: ${name}`);
    let parent = form;
    for (const [depth, key] of path.entries()) {
      const field = key || String(Object.keys(parent).length);
      const next = path[depth + 1];
      const isList = next !== undefined && /^\d{0,3}$/.test(next) && key !== "metadata";
      if (next === undefined) parent[field] = value;
      else if (!Object.hasOwn(parent, field)) parent[field] = (isList ? [] : {}) as Form;
      if (next !== undefined && typeof parent[field] === "string") throw invalid(`Invalid parameter: ${name}`);
      parent = parent[field] as Form;
    }
  }
  return form;
}

export function textUpTo(length: number): Reader<string> {
  return (value, param) => {
    if (value === undefined) throw missingParam(param);
    if (value === "")
      throw invalid(`You passed an empty string for '${param}', which cannot be unset.`, {
        code: "parameter_invalid_empty",
        param,
      });
    if (typeof value !== "string" || value.length > length)
      throw invalid(`Invalid string: ${param} must be at most ${length} characters`, { param });
    return value;
  };
}

export const text: Reader<string> = textUpTo(5000);

export function integerIn(least: number, most: number = Number.MAX_SAFE_INTEGER): Reader<number> {
  return (value, param) => {
    const read = Number(text(value, param));
    if (Number.isInteger(read) && read >= least && read <= most) return read;
    throw invalid(`Invalid integer: ${param} must be from ${least} to ${most}`, {
      code: "parameter_invalid_integer",
      param,
    });
  };
}

const MAX_AMOUNT = 99_999_999;

export const count: Reader<number> = integerIn(0);
export const amount: Reader<number> = integerIn(0, MAX_AMOUNT);
export const signedAmount: Reader<number> = integerIn(-MAX_AMOUNT, MAX_AMOUNT);
/** In seconds, so one in milliseconds is refused. */
export const timestamp: Reader<number> = integerIn(0, 9_999_999_999);

export const number: Reader<number> = (value, param) => {
  const read = Number(text(value, param));
  if (!Number.isFinite(read)) throw invalid(`Invalid decimal: ${param}`, { param });
  return read;
};

export function oneOf<const Choice extends string>(...choices: Choice[]): Reader<Choice> {
  return (value, param) => {
    if (choices.includes(text(value, param) as Choice)) return value as Choice;
    throw invalid(`Invalid ${param}: must be one of ${choices.join(", ")}`, { param });
  };
}

export const flag: Reader<boolean> = (value, param) => oneOf("true", "false")(value, param) === "true";

export const currency: Reader<string> = (value, param) => textUpTo(3)(value, param).toLowerCase();

export const url: Reader<string> = (value, param) => {
  if (!URL.canParse(text(value, param))) throw invalid("Not a valid URL", { code: "url_invalid", param });
  return value as string;
};

/** Also takes these words as they are. The empty one unsets a field. */
export function or<Value, const Word extends string>(read: Reader<Value>, ...words: Word[]): Reader<Value | Word> {
  return (value, param) => (words.includes(value as Word) ? (value as Word) : read(value, param));
}

export function list<Item>(read: Reader<Item>, most = 250): Reader<Item[]> {
  return (value, param) => {
    if (value === undefined) throw missingParam(param);
    if (!Array.isArray(value)) throw invalid("Invalid array", { param });
    if (value.length > most) throw invalid(`Array ${param} exceeded maximum ${most} allowed elements`, { param });
    return Array.from(value, (item, n) => read(item, `${param}[${n}]`));
  };
}

export const metadata: Reader<Stripe.MetadataParam> = (value, param) => {
  if (typeof value !== "object") throw invalid("Invalid object", { param });
  const entries = Object.entries(value);
  if (entries.length > 50 || entries.some(([key]) => key.length > 40))
    throw invalid("Metadata can have up to 50 keys, of up to 40 characters each.", { param });
  return Object.fromEntries(entries.map(([key, given]) => [key, or(textUpTo(500), "")(given, `${param}[${key}]`)]));
};

const requiredReaders = new WeakSet<Reader<unknown>>();

export function required<Value>(read: Reader<Value>): Reader<Value> {
  const marked: Reader<Value> = (value, param) => read(value, param);
  requiredReaders.add(marked);
  return marked;
}

/** Readers for the parameters that the stand-in models. */
export type Shape<Params> = { [Name in keyof Params]?: Reader<Params[Name]> };

/** Any parameter with no reader is refused, so that none is ignored in silence. */
export function fields<Params>(shape: NoInfer<Shape<Extract<Params, object>>>): Reader<Params> {
  const readers = Object.entries(shape as Record<string, Reader<unknown>>);
  return (value, param) => {
    if (typeof value !== "object") throw invalid("Invalid object", { param });
    const nameOf = (name: string): string => (param ? `${param}[${name}]` : name);
    const unknown = Object.keys(value).find((name) => !Object.hasOwn(shape, name));
    if (unknown !== undefined)
      throw invalid(`Received unknown parameter: ${nameOf(unknown)}`, {
        code: "parameter_unknown",
        param: nameOf(unknown),
      });
    const wanted = readers.filter(([name, read]) => value[name] !== undefined || requiredReaders.has(read));
    const entries = wanted.map(([name, read]) => [name, read(value[name], nameOf(name))]);
    return Object.fromEntries(entries) as Params;
  };
}
