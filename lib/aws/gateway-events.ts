// API Gateway's HTTP API, payload format 2.0.
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from "aws-lambda";
import type { ApiRequest, ApiResponse } from "../api/http/route.ts";

export type GatewayEvent = APIGatewayProxyEventV2;
export type GatewayResult = APIGatewayProxyStructuredResultV2;

export const bodyOf = ({ body = "", isBase64Encoded }: GatewayEvent): Buffer =>
  Buffer.from(body, isBase64Encoded ? "base64" : "utf8");

export const requestOf = (event: GatewayEvent): ApiRequest => ({
  method: event.requestContext.http.method,
  // Despite its name, an HTTP API's `rawPath` arrives decoded.
  path: event.rawPath.replaceAll("%", "%25"),
  query: event.rawQueryString,
  headers: event.headers,
  body: bodyOf(event),
});

export const resultOf = ({ status, headers, body }: ApiResponse): GatewayResult => ({
  statusCode: status,
  headers,
  body,
});
