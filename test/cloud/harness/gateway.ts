// API Gateway's HTTP API: the template's routes, with payload format 2.0.
import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { unescape as percentDecode } from "node:querystring";
import type { APIGatewayProxyEventV2 } from "aws-lambda";
import type { ApiRequest, ApiResponse } from "../../../lib/api/http/route.ts";
import type { Handler } from "../../../lib/local/server.ts";
import { ACCOUNT } from "./engines.ts";
import type { Glue } from "./glue.ts";
import { arn, fail } from "./template.ts";

/** The gateway passes other types of body in base64. */
const TEXT_TYPES = /^(text\/|application\/(json|xml|javascript))/;

const ownAnswer = (status: number, message: string): ApiResponse => ({
  status,
  headers: { "content-type": "application/json" },
  body: JSON.stringify({ message }),
});

function eventOf(request: ApiRequest, apiId: string, routeKey: string, path: string): APIGatewayProxyEventV2 {
  const headers = Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, `${value}`]));
  const body = Buffer.from(request.body);
  const isBase64Encoded = body.length > 0 && !(TEXT_TYPES.test(headers["content-type"] ?? "") && isUtf8(body));
  const userAgent = headers["user-agent"] ?? "";
  return {
    version: "2.0",
    routeKey,
    rawPath: path,
    rawQueryString: request.query,
    headers,
    ...(request.query && { queryStringParameters: Object.fromEntries(new URLSearchParams(request.query)) }),
    requestContext: {
      accountId: ACCOUNT,
      apiId,
      domainName: headers.host ?? "",
      domainPrefix: apiId,
      http: { method: request.method, path, protocol: "HTTP/1.1", sourceIp: "127.0.0.1", userAgent },
      requestId: randomUUID(),
      routeKey,
      stage: "$default",
      time: new Date().toUTCString(),
      timeEpoch: Date.now(),
    },
    ...(body.length > 0 && { body: body.toString(isBase64Encoded ? "base64" : "utf8") }),
    isBase64Encoded,
  };
}

export function createGateway({ template, iam, functionOf }: Glue): Handler {
  const routes = new Map(
    template.all("AWS::ApiGatewayV2::Route").map(({ ApiId, RouteKey, Target }) => {
      const { IntegrationUri, PayloadFormatVersion } = template.propertiesOf(Target.replace("integrations/", ""));
      if (PayloadFormatVersion !== "2.0" || RouteKey.includes("{")) fail(`The local gateway cannot serve ${RouteKey}`);
      const target = functionOf(IntegrationUri);
      const source = arn("execute-api", `${ApiId}/$default/${RouteKey.replace(" ", "")}`);
      if (!iam.mayInvoke(target.id, "apigateway.amazonaws.com", source))
        fail(`${RouteKey} may not invoke ${target.id}`);
      return [RouteKey, { ApiId, RouteKey, target }];
    }),
  );

  return async (request) => {
    // An HTTP API decodes the path, and then drops whatever follows a question mark.
    const [path = "/"] = percentDecode(request.path).split("?");
    const route = routes.get(`${request.method} ${path}`) ?? routes.get("$default");
    if (!route) return ownAnswer(404, "Not Found");
    const { result, error } = await route.target.invoke(eventOf(request, route.ApiId, route.RouteKey, path));
    if (error === "RequestEntityTooLarge") return ownAnswer(413, "Request Entity Too Large");
    if (error) return ownAnswer(500, "Internal Server Error");
    return { status: result.statusCode, headers: result.headers ?? {}, body: result.body ?? "" };
  };
}
