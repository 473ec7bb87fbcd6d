import { tendReceivers } from "../../pipeline/delivery/healing.ts";
import type { Feature } from "../../pipeline/projector/features.ts";

export const receiversFeature: Feature = { tasks: {}, sweeps: [tendReceivers] };
