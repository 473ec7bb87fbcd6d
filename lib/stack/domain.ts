// A name of the team's own in front of the gateway.
import { CfnOutput, Token } from "aws-cdk-lib";
import { ApiMapping, DomainName, type HttpApi, type IHttpStage } from "aws-cdk-lib/aws-apigatewayv2";
import { ARecord, RecordTarget } from "aws-cdk-lib/aws-route53";
import { ApiGatewayv2DomainProperties } from "aws-cdk-lib/aws-route53-targets";
import { Construct } from "constructs";
import type { DomainProps } from "./props.ts";

const HOST_NAME = /^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z][a-z0-9-]{1,62}$/;

const isKnown = (value: string | undefined): value is string => value !== undefined && !Token.isUnresolved(value);

export function domainProblems({ name, certificate, hostedZone }: DomainProps): (string | false)[] {
  if (!name || !certificate) return ["domain needs a name and a certificate"];
  if (!isKnown(name)) return [];
  if (!HOST_NAME.test(name)) {
    return [`domain.name must be a host name in lower case, such as billing.example.com, not ${JSON.stringify(name)}`];
  }
  const zone = hostedZone?.zoneName.replace(/\.$/, "");
  return [isKnown(zone) && !`.${name}`.endsWith(`.${zone}`) && `domain.name ${name} is not in the hosted zone ${zone}`];
}

export class Domain extends Construct {
  readonly url: string;

  constructor(scope: Construct, id: string, api: HttpApi, { name, certificate, hostedZone }: DomainProps) {
    super(scope, id);
    const domainName = new DomainName(this, "Name", { domainName: name, certificate });
    new ApiMapping(this, "Mapping", { api, domainName, stage: stageOf(api) });
    const { regionalDomainName, regionalHostedZoneId } = domainName;
    if (hostedZone) {
      const target = RecordTarget.fromAlias(new ApiGatewayv2DomainProperties(regionalDomainName, regionalHostedZoneId));
      // The final dot keeps the CDK from adding the zone's name.
      new ARecord(this, "Record", { zone: hostedZone, recordName: `${name}.`, target });
    }
    new CfnOutput(scope, "DomainTarget", { value: regionalDomainName });
    this.url = `https://${name}`;
  }
}

/** The API has no default stage, because the CDK gives that one no throttle. */
export const stageOf = (api: HttpApi): IHttpStage => api.node.findChild("Stage") as unknown as IHttpStage;
