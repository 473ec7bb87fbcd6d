import { deliveryRoutes } from "./deliveries.ts";
import { receiverRoutes } from "./receivers.ts";
import { registerRoute } from "./register.ts";

export const receiversRoutes = [registerRoute, ...deliveryRoutes, ...receiverRoutes];
