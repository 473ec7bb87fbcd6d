// Answers any request to the API, the same on Lambda and locally.
import type { PipelineContext } from "../pipeline/projector/features.ts";
import { runAudited } from "./auditing.ts";
import { type Api, respond } from "./http/respond.ts";
import { type ApiRequest, type ApiResponse, isAudited } from "./http/route.ts";
import { routerOf } from "./http/router.ts";
import { routes } from "./route-table.ts";

const api: Api = {
  findRoute: routerOf(routes),
  run: (context, call) =>
    isAudited(call.route) ? runAudited(context, call) : call.route.handle(call.input, context, call.caller),
};

export const handleApi = (context: PipelineContext, request: ApiRequest): Promise<ApiResponse> =>
  respond(api, context, request);
