// A synthesized template, with its references resolved as CloudFormation would.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { ACCOUNT, REGION } from "./engines.ts";
import type { Json } from "./recorder.ts";

/** What a resource gives to `Ref` and to `Fn::GetAtt`. */
export type Attributes = Record<string, string>;

export const arn = (service: string, resource: string) => `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;

const PSEUDO = { "AWS::Partition": "aws", "AWS::Region": REGION, "AWS::AccountId": ACCOUNT };

export class Template {
  readonly #outdir: string;
  readonly #json: Json;
  readonly #attributes = new Map<string, Attributes>(Object.entries(PSEUDO).map(([name, Ref]) => [name, { Ref }]));

  constructor(json: Json, outdir: string) {
    this.#json = json;
    this.#outdir = outdir;
  }

  /** Logical ids. */
  idsOf(type: string): string[] {
    return Object.keys(this.#json.Resources).filter((id) => this.#json.Resources[id].Type === type);
  }

  /** Whatever they refer to must have been created. */
  propertiesOf(id: string): Json {
    return this.resolve(this.#json.Resources[id].Properties ?? {});
  }

  /** The properties before anything that they refer to exists. */
  rawPropertiesOf(id: string): Json {
    return this.#json.Resources[id].Properties ?? {};
  }

  all(type: string): Json[] {
    return this.idsOf(type).map((id) => this.propertiesOf(id));
  }

  created(id: string, attributes: Attributes): void {
    this.#attributes.set(id, attributes);
  }

  attributesOf(id: string): Attributes {
    const attributes = this.#attributes.get(id);
    if (!attributes) throw new Error(`The local cloud has not created ${id}`);
    return attributes;
  }

  /** The logical id of the resource that has this name, URL or ARN. */
  idOf(physical: string): string {
    const found = [...this.#attributes].find(([, attributes]) => Object.values(attributes).includes(physical));
    if (!found) throw new Error(`No resource of the template is ${physical}`);
    return found[0];
  }

  output(name: string): string {
    return this.resolve(Object.entries<Json>(this.#json.Outputs).find(([key]) => key.includes(name))?.[1].Value);
  }

  /** The folder that would be zipped and uploaded as this code. */
  assetOf({ S3Key }: Json): string {
    const staged = readdirSync(this.#outdir).find((name) => name.startsWith(`asset.${basename(S3Key, ".zip")}`));
    return join(this.#outdir, staged ?? fail(`There is no asset ${S3Key}`));
  }

  resolve(value: Json): Json {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((each) => this.resolve(each));
    const [[key = "", argument] = [], ...others] = Object.entries<Json>(value);
    if (others.length || !/^(Ref$|Fn::)/.test(key)) {
      return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, this.resolve(each)]));
    }
    if (key === "Fn::Join") return this.resolve(argument[1]).join(argument[0]);
    const [id, name] = key === "Ref" ? [argument, "Ref"] : key === "Fn::GetAtt" ? argument : [];
    return (id && this.attributesOf(id)[name]) ?? fail(`The local cloud cannot resolve ${JSON.stringify(value)}`);
  }
}

export function fail(message: string): never {
  throw new Error(message);
}
