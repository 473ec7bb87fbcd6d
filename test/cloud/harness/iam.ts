// Whether the template's policies allow a call.
import { runSimulation } from "@cloud-copilot/iam-simulate";
import { ACCOUNT } from "./engines.ts";
import type { Json, Permission } from "./recorder.ts";
import { fail, type Template } from "./template.ts";

/** A role's policy statements, by its logical id. */
export type Statements = Record<string, Json[]>;

export function statementsOf(template: Template): Statements {
  const policies = template.all("AWS::IAM::Policy");
  const of = (role: string) =>
    policies.filter(({ Roles }) => Roles.includes(role)).flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
  return Object.fromEntries(template.idsOf("AWS::IAM::Role").map((role) => [role, of(role)]));
}

export async function allows(Statement: Json[], { action, resource, context = {} }: Permission): Promise<boolean> {
  const request = {
    action,
    principal: `arn:aws:iam::${ACCOUNT}:role/caller`,
    resource: { resource, accountId: ACCOUNT },
    contextVariables: context,
  };
  const identityPolicies = Statement.length ? [{ name: "role", policy: { Version: "2012-10-17", Statement } }] : [];
  const verdict = await runSimulation(
    { request, identityPolicies, serviceControlPolicies: [], resourceControlPolicies: [] },
    {},
  );
  if (verdict.resultType === "error") fail(`${action} on ${resource}: ${JSON.stringify(verdict.errors)}`);
  return verdict.overallResult === "Allowed";
}

export class Iam {
  readonly statements: Statements;
  readonly #template: Template;
  readonly #verdicts = new Map<string, Promise<boolean>>();

  constructor(template: Template) {
    this.#template = template;
    this.statements = statementsOf(template);
  }

  /** Those of `needs` that the role lacks. */
  async denied(role: string, needs: Permission[]): Promise<Permission[]> {
    const verdicts = await Promise.all(
      needs.map((need) => {
        const key = JSON.stringify([role, need]);
        if (!this.#verdicts.has(key)) this.#verdicts.set(key, allows(this.statements[role] ?? [], need));
        return this.#verdicts.get(key);
      }),
    );
    return needs.filter((_, n) => !verdicts[n]);
  }

  /** Whether a service, acting for the resource `sourceArn`, may assume the role. */
  trusts(role: string, service: string, sourceArn?: string): boolean {
    const source: Json = { "aws:SourceAccount": ACCOUNT, "aws:SourceArn": sourceArn };
    return this.#template
      .propertiesOf(role)
      .AssumeRolePolicyDocument.Statement.some(
        ({ Principal, Condition }: Json) =>
          Principal.Service === service &&
          Object.entries(Condition?.StringEquals ?? {}).every(([key, value]) => source[key] === value),
      );
  }

  /** Whether a service, acting for the resource `sourceArn`, may invoke the function. */
  mayInvoke(functionId: string, service: string, sourceArn: string): boolean {
    const matches = (pattern: string) =>
      new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`).test(sourceArn);
    return this.#template
      .all("AWS::Lambda::Permission")
      .some(
        ({ FunctionName, Principal, SourceArn }) =>
          this.#template.idOf(FunctionName) === functionId && Principal === service && matches(SourceArn),
      );
  }
}
