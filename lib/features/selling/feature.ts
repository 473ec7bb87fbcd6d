import type { Feature } from "../../pipeline/projector/features.ts";

export const selling: Feature = { tasks: {} };
