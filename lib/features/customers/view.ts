import { describeCustomer } from "../../billing/customers/customer.ts";
import type { Customer } from "../../billing/wire/wire.ts";
import type { CustomerRecord } from "../../pipeline/records/records.ts";

export function customerView(id: string, record: CustomerRecord): Customer {
  const snapshot = { ...describeCustomer(id, record), createdAt: null, updatedAt: null, ...record.snapshot };
  return { ...snapshot, metadata: JSON.parse(snapshot.metadata) };
}
