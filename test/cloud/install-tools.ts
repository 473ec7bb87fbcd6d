import { findTools } from "./harness/tools.ts";

/** Before any test, so that a first install does not count against a test's time. */
export const setup = (): void => void findTools();
