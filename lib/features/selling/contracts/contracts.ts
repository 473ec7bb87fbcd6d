// Keeps a customer's contract, and what it grants, in one commit.

import { isDeepStrictEqual } from "node:util";
import { digest } from "../../../billing/common/digest.ts";
import { isoFromMs } from "../../../billing/common/time.ts";
import {
  BLANK_TERMS,
  contractProblems,
  heldContractOf,
  withoutPersonalData,
} from "../../../billing/selling/contracts.ts";
import type { Contract, ContractInput } from "../../../billing/wire/selling.ts";
import type { Commit } from "../../../engine/commit.ts";
import { refOf } from "../../../engine/store/keys.ts";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecord, type Table } from "../../../engine/store/tables.ts";
import { changeHoldings } from "../../../pipeline/projection/holdings.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { customers } from "../../../pipeline/records/records.ts";
import { fileAlias } from "../../search/aliases.ts";
import { invalid } from "../common/refusals.ts";

const MAX_PROBLEMS = 10;

/** By customer. */
const contracts: Table<{ contract: Contract | null }> = { kind: "contract", blank: { contract: null } };

export const readContract = async (store: ReadStore, customerId: string): Promise<Contract | null> =>
  (await readRecord(store, contracts, customerId)).contract;

async function storeContract(commit: Commit, customerId: string, contract: Contract | null): Promise<void> {
  await commit.update(contracts, customerId, { contract });
  const held = contract && heldContractOf(contract);
  await changeHoldings(commit, customerId, ({ contract: _, ...rest }) => (held ? { ...rest, contract: held } : rest));
}

/** Replaces the whole contract: a field that is left out goes back to its default. */
export async function setContract(
  context: PipelineContext,
  customerId: string,
  input: ContractInput,
): Promise<Contract> {
  const terms = { ...BLANK_TERMS, ...input };
  const problems = [...contractProblems(context.settings.catalogue, terms)];
  if (problems.length) throw invalid(problems.slice(0, MAX_PROBLEMS).join("; "));
  const { result } = await commitRequest(context, async (commit) => {
    const { contract: known } = await commit.read(contracts, customerId);
    const { erased } = await commit.read(customers, customerId);
    const now = isoFromMs(commit.now);
    const { id = `ctr_${digest(customerId + now, 24)}`, createdAt = now, updatedAt = now } = known ?? {};
    const given: Contract = { id, customerId, ...terms, createdAt, updatedAt };
    const allowed = erased ? withoutPersonalData(given) : given;
    if (isDeepStrictEqual(allowed, known)) return allowed;

    const contract = { ...allowed, updatedAt: now };
    await storeContract(commit, customerId, contract);
    if (!known) fileAlias(commit, id, refOf(customers.kind, customerId));
    await commit.update(customers, customerId, { mentioned: true });
    commit.stale.add(refOf(customers.kind, customerId));
    return contract;
  });
  return result;
}

/** False if there was none. */
export async function deleteContract(context: PipelineContext, customerId: string): Promise<boolean> {
  // A commit that landed unconfirmed is tried again, and then finds nothing.
  let existed = false;
  await commitRequest(context, async (commit) => {
    if (!(await commit.read(contracts, customerId)).contract) return;
    existed = true;
    await storeContract(commit, customerId, null);
  });
  return existed;
}

export async function eraseContract(commit: Commit, customerId: string): Promise<void> {
  const { contract } = await commit.read(contracts, customerId);
  if (contract) await commit.update(contracts, customerId, { contract: withoutPersonalData(contract) });
}
