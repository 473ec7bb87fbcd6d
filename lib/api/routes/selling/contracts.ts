import * as z from "zod/mini";
import type { Contract, ContractInput } from "../../../billing/wire/selling.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { deleteContract, readContract, setContract } from "../../../features/selling/contracts/contracts.ts";
import { customerId, text } from "../../http/inputs.ts";
import { type RouteOf, route } from "../../http/route.ts";
import { contract, contractEntitlements, contractStatus, interval } from "./schemas.ts";

type OfCustomer = { customerId: string };
type Input = ContractInput & OfCustomer;

/** A date alone is its first moment, in UTC. */
const dateOrTime = (): z.ZodMiniType<string, string> =>
  z.pipe(
    z.union(
      [z.iso.datetime({ offset: true }), z.iso.date()],
      "expected a date or a time, such as 2027-01-31T09:00:00Z",
    ),
    z.transform((time) => new Date(time).toISOString()),
  );

const contractInput = (): z.ZodMiniType<Input, Input> =>
  z.strictObject({
    customerId: customerId(),
    status: z.optional(contractStatus()),
    entitlements: z.optional(contractEntitlements()),
    basePlanKey: z.nullish(text(200)),
    startsAt: z.nullish(dateOrTime()),
    endsAt: z.nullish(dateOrTime()),
    priceAmount: z.nullish(z.int().check(z.minimum(0))),
    priceCurrency: z.optional(
      z.string().check(z.regex(/^[a-z]{3}$/i, "expected a three-letter currency code"), z.toLowerCase()),
    ),
    priceInterval: z.nullish(interval()),
    committedVolume: z.nullish(z.number().check(z.minimum(0))),
    billingContactEmail: z.nullish(z.string().check(z.maxLength(320))),
    invoiceTerms: z.nullish(z.string().check(z.maxLength(1000))),
    notes: z.nullish(z.string().check(z.maxLength(10_000))),
  });

const ofCustomer = (): z.ZodMiniType<OfCustomer, OfCustomer> => z.object({ customerId: customerId() });

const getRoute = <const Path extends string>(path: Path): RouteOf<"GET", Path, OfCustomer, { contract: Contract }> =>
  route({
    method: "GET",
    path,
    summary: "A customer's contract",
    openTo: "read",
    input: ofCustomer,
    output: () => z.object({ contract: contract() }),
    async handle(input, { store }) {
      const found = await readContract(store, input.customerId);
      if (!found) throw new RefusedError("not_found", "The customer has no contract");
      return { contract: found };
    },
  });

const putRoute = <const Path extends string>(path: Path): RouteOf<"PUT", Path, Input, { contract: Contract }> =>
  route({
    method: "PUT",
    path,
    summary: "Set a customer's contract, in place of any that they have",
    input: contractInput,
    output: () => z.object({ contract: contract() }),
    audit: { action: "contract.set" },
    handle: async ({ customerId: id, ...terms }, context) => ({ contract: await setContract(context, id, terms) }),
  });

const deleteRoute = <const Path extends string>(
  path: Path,
): RouteOf<"DELETE", Path, OfCustomer, { deleted: boolean }> =>
  route({
    method: "DELETE",
    path,
    summary: "Delete a customer's contract",
    input: ofCustomer,
    output: () => z.object({ deleted: z.boolean() }),
    audit: { action: "contract.delete" },
    handle: async (input, context) => ({ deleted: await deleteContract(context, input.customerId) }),
  });

// API Gateway cannot carry a "/" or a "?" in a path, so each route also takes the id as `?customerId`.
export const contractRoutes = [
  getRoute("/v1/contracts/:customerId"),
  putRoute("/v1/contracts/:customerId"),
  deleteRoute("/v1/contracts/:customerId"),
  getRoute("/v1/contracts"),
  putRoute("/v1/contracts"),
  deleteRoute("/v1/contracts"),
];
