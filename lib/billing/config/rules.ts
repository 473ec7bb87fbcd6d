// Mistakes that span several parts of a config. The input may be malformed too, so that one run reports everything.
import { UNKNOWN_PRODUCT, yearlyLookupKey } from "../catalogue/catalogue.ts";
import { own } from "../common/collections.ts";

export interface Problem {
  path: readonly PropertyKey[];
  message: string;
}

type Fields = Readonly<Record<string, unknown>>;

const fields = (value: unknown): Fields => (typeof value === "object" && value !== null ? (value as Fields) : {});
const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function* repeats(what: string, entries: [value: unknown, path: PropertyKey[]][]): Generator<Problem> {
  const seen = new Set<unknown>();
  for (const [value, path] of entries) {
    if (typeof value === "string" && seen.has(value)) {
      yield { path, message: `${what} ${JSON.stringify(value)} is listed twice` };
    }
    seen.add(value);
  }
}

function* entitlementProblems(definitions: Fields): Generator<Problem> {
  for (const [key, definition] of Object.entries(definitions)) {
    const path = ["entitlements", key];
    if (/[/?#]|^\.\.?$/.test(key)) {
      yield { path, message: 'a key is part of a URL\'s path, so it cannot hold "/", "?" or "#", or be "." or ".."' };
    }
    const { type, alerts } = fields(definition);
    if (alerts !== undefined && type !== "meter")
      yield { path: [...path, "alerts"], message: "only a meter has alerts" };
  }
}

function grantProblem(type: unknown, value: unknown): string | undefined {
  const isAllowance = typeof value === "object";
  if (type === "feature" && isAllowance) return "a feature takes true or false";
  if ((type === "meter" || type === "limit") && value === true) return `a ${type} takes { included: number }`;
  if (type === "meter" && fields(value).expansion) return "a meter has overage, not expansion";
  if (type === "limit" && fields(value).overage) return "a limit has expansion, not overage";
  const { included, rollover, trial } = fields(value);
  if (type === "limit" && rollover) return "only a meter has rollover";
  if (type === "limit" && [included, fields(trial).included].includes("unlimited"))
    return "only a meter can be unlimited";
  return undefined;
}

/** What makes sense only for something that recurs, or only for something that is bought once. */
function* modeProblems(product: Fields, path: PropertyKey[]): Generator<Problem> {
  if (fields(product.pricing).mode !== "one_time") {
    if (product.expiresAfterDays !== undefined) {
      yield { path: [...path, "expiresAfterDays"], message: "only a one_time product expires" };
    }
    return;
  }
  if (product.trialDays !== undefined)
    yield { path: [...path, "trialDays"], message: "a one_time product has no trial" };
  if (product.addOn)
    yield { path: [...path, "addOn"], message: "a one_time product always adds, and needs no marking" };
  for (const [key, value] of Object.entries(fields(product.entitlements))) {
    const { included, rollover, trial } = fields(value);
    if (included !== "unlimited" && !rollover && !trial) continue;
    yield {
      path: [...path, "entitlements", key],
      message: "a one_time product has no rollover, trial or unlimited amount",
    };
  }
}

function pricingProblem({ mode, frequency, interval, yearlyAmount }: Fields): string | undefined {
  const recurs = (frequency ?? interval) !== undefined;
  if (mode === undefined && !recurs) return 'needs a mode: "recurring", "one_time" or "custom"';
  if (mode === "recurring" && !recurs) return 'a recurring price needs a frequency: "month" or "year"';
  if ((mode === "one_time" || mode === "custom") && recurs) return `a ${mode} price has no frequency`;
  if (yearlyAmount !== undefined && (frequency ?? interval) !== "month")
    return 'yearlyAmount stands only beside frequency: "month"';
  return undefined;
}

function* productProblems(product: Fields, definitions: Fields, path: PropertyKey[]): Generator<Problem> {
  if (product.key === UNKNOWN_PRODUCT) {
    yield { path: [...path, "key"], message: `"${UNKNOWN_PRODUCT}" is reserved for prices that match no product` };
  }
  const pricing = product.pricing === undefined ? undefined : pricingProblem(fields(product.pricing));
  if (pricing) yield { path: [...path, "pricing"], message: pricing };
  yield* modeProblems(product, path);
  for (const [key, value] of Object.entries(fields(product.entitlements))) {
    const definition = own(definitions, key);
    const message = definition ? grantProblem(fields(definition).type, value) : "is not defined under entitlements";
    if (message) yield { path: [...path, "entitlements", key], message };
  }
}

function* forwardingProblems(webhooks: Fields): Generator<Problem> {
  const receivers = list(webhooks.forwarding).map(fields);
  for (const [index, { url, path }] of receivers.entries()) {
    if (url === undefined && path === undefined) {
      yield { path: ["webhooks", "forwarding", index], message: "needs a url or a path" };
    }
  }
  yield* repeats(
    "the key",
    receivers.map(({ key }, index) => [key, ["webhooks", "forwarding", index, "key"]]),
  );
}

export function* ruleProblems(input: unknown): Generator<Problem> {
  const config = fields(input);
  const products = list(config.products).map(fields);
  const keys = new Set(products.map(({ key }) => key));
  yield* entitlementProblems(fields(config.entitlements));
  for (const [index, product] of products.entries()) {
    yield* productProblems(product, fields(config.entitlements), ["products", index]);
    if (fields(product.pricing).yearlyAmount === undefined || typeof product.key !== "string") continue;
    const lookupKey = yearlyLookupKey(product.key);
    if (keys.has(lookupKey)) {
      const message = `its lookup key ${JSON.stringify(lookupKey)} is another product's key`;
      yield { path: ["products", index, "pricing", "yearlyAmount"], message };
    }
  }
  yield* repeats(
    "the key",
    products.map(({ key }, index) => [key, ["products", index, "key"]]),
  );
  for (const name of ["prices", "lookupKeys", "products", "paymentLinks"]) {
    yield* repeats(
      "the value",
      products.flatMap((product, index) =>
        list(fields(product.stripe)[name]).map((value, at): [unknown, PropertyKey[]] => [
          value,
          ["products", index, "stripe", name, at],
        ]),
      ),
    );
  }
  if (typeof config.defaultProduct === "string" && !keys.has(config.defaultProduct)) {
    yield { path: ["defaultProduct"], message: `no product has the key ${JSON.stringify(config.defaultProduct)}` };
  }
  yield* forwardingProblems(fields(config.webhooks));
}
