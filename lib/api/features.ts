// The one place that hands every feature's tasks and observers to the pipeline. A task with no handler fails to compile.

import { customersFeature } from "../features/customers/feature.ts";
import { erasure } from "../features/erasure/feature.ts";
import { operations } from "../features/operations/feature.ts";
import { receiversFeature } from "../features/receivers/feature.ts";
import { search } from "../features/search/feature.ts";
import { selling } from "../features/selling/feature.ts";
import { sync } from "../features/sync/feature.ts";
import { usage } from "../features/usage/feature.ts";
import { deliveryTasks } from "../pipeline/delivery/tasks.ts";
import { projectionTasks } from "../pipeline/projection/tasks.ts";
import type { Feature, Features } from "../pipeline/projector/features.ts";

/** Observers and rebuilds run in this order. */
const ALL: readonly Feature[] = [customersFeature, usage, selling, sync, receiversFeature, search, operations, erasure];

export const features: Features = {
  tasks: {
    ...projectionTasks,
    ...deliveryTasks,
    ...usage.tasks,
    ...selling.tasks,
    ...sync.tasks,
    ...receiversFeature.tasks,
    ...search.tasks,
    ...operations.tasks,
    ...erasure.tasks,
  },
  beforeCustomersSettle: ALL.flatMap((feature) => feature.beforeCustomersSettle ?? []),
  afterCustomersSettle: ALL.flatMap((feature) => feature.afterCustomersSettle ?? []),
  sweeps: ALL.flatMap((feature) => feature.sweeps ?? []),
  rebuilds: ALL.flatMap((feature) => feature.rebuilds ?? []),
};
