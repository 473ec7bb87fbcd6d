import type { StripeContext } from "../ports.ts";

export async function scheduleCatchUp(_context: StripeContext): Promise<void> {}
