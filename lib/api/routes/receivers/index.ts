import { deliveryRoutes } from "./deliveries.ts";
import { receiverRoutes } from "./receivers.ts";
import { registerRoute } from "./register.ts";
import { stateRoutes } from "./state.ts";

export const receiversRoutes = [registerRoute, ...deliveryRoutes, ...receiverRoutes, ...stateRoutes];
