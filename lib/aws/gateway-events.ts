// How a request reaches a function: from API Gateway's HTTP API in payload format 2.0, or from an app that invokes it.
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from "aws-lambda";
import type { ApiRequest, ApiResponse } from "../api/http/route.ts";

export type GatewayEvent = APIGatewayProxyEventV2;
export type GatewayResult = APIGatewayProxyStructuredResultV2;

/** What the SDK's `createLambdaFetch` sends. The answer is the same as for the gateway. */
interface DirectEvent {
  requestContext?: undefined;
  billhookRequest: Omit<ApiRequest, "body"> & { body: string };
}

export type ApiEvent = GatewayEvent | DirectEvent;

export const bodyOf = ({ body = "", isBase64Encoded }: GatewayEvent): Buffer =>
  Buffer.from(body, isBase64Encoded ? "base64" : "utf8");

export function requestOf(event: ApiEvent): ApiRequest {
  if (!event.requestContext) {
    const { billhookRequest } = event;
    if (!billhookRequest) throw new Error("The event is neither from API Gateway nor from createLambdaFetch");
    return { ...billhookRequest, body: Buffer.from(billhookRequest.body) };
  }
  return {
    method: event.requestContext.http.method,
    // Despite its name, an HTTP API's `rawPath` arrives decoded.
    path: event.rawPath.replaceAll("%", "%25"),
    query: event.rawQueryString,
    headers: event.headers,
    body: bodyOf(event),
  };
}

export const resultOf = ({ status, headers, body }: ApiResponse): GatewayResult => ({
  statusCode: status,
  headers,
  body,
});
