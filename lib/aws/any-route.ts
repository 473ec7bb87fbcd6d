// The whole API. Its function loads it for the first request that is neither a check nor a spend.
import { handleApi } from "../api/handle.ts";
import { type ApiHandler, apiContext, apiHandler } from "./api-handler.ts";
import { withStripe } from "./pipeline-context.ts";

const context = withStripe(apiContext);

export const anyRoute: ApiHandler = apiHandler((request) => handleApi(context, request));
