import { RefusedError } from "../../../engine/refusals.ts";

export const conflict = (message: string): RefusedError => new RefusedError("conflict", message);

export const invalid = (message: string): RefusedError => new RefusedError("invalid", message);

export const subscriptionEnded = (): RefusedError =>
  conflict("The subscription has ended. Start another with POST /v1/checkout");
