import { type Command, Option } from "commander";
import type { KeyKind } from "../../features/keys/callers.ts";
import { confirm, note, show, table } from "../common/output.ts";
import { defaultCommand, remote, when } from "./common.ts";

const WEAKER_KINDS = {
  support: "a support key instead, which can read, grant, revoke, assign, send state again and dismiss",
  read: "a read key instead, which can change nothing and see no secret",
  client: "a client key instead, which can only check access, but anyone's",
} satisfies Partial<Record<KeyKind, string>>;

type WeakerKind = keyof typeof WEAKER_KINDS;

export function addKeyCommands(program: Command): void {
  const keys = program.command("keys").description("list, create and revoke API keys");

  remote(defaultCommand(keys, "list").description("list API keys (the default)"), async (api, options) =>
    show(options, await api("GET /v1/keys", {}), (found) =>
      table(found.keys, {
        id: ({ id }) => id,
        kind: ({ kind }) => kind,
        "ends in": ({ hint }) => hint,
        created: ({ createdAt }) => when(createdAt),
        name: ({ name }) => name,
      }),
    ),
  );

  const kinds = Object.keys(WEAKER_KINDS) as WeakerKind[];
  const create = keys.command("create <name>").description("create a server key, and print it this once");
  for (const kind of kinds) {
    create.addOption(new Option(`--${kind}`, WEAKER_KINDS[kind]).conflicts(kinds.filter((other) => other !== kind)));
  }
  remote<Partial<Record<WeakerKind, boolean>>, [string]>(create, async (api, options, name) => {
    const kind = kinds.find((each) => options[each]) ?? "server";
    const created = await api("POST /v1/keys", { kind, name });
    show(options, created, ({ key }) => [key]);
    note(`That is the ${kind} key ${created.id}. Only its hash is stored, so it cannot be shown again.`);
  });

  remote<{ ttl?: number }, [string]>(
    keys
      .command("token <customerId>")
      .description("make a token with which a browser can read one customer")
      .option("--ttl <seconds>", "how long it works, up to 3600 (default: 900)", Number),
    async (api, options, customerId) => {
      const made = await api("POST /v1/tokens", { customerId, ttlSeconds: options.ttl });
      show(options, made, ({ token }) => [token]);
      note(`It works until ${when(made.expiresAt)}.`);
    },
  );

  remote<{ yes?: boolean }, [string]>(
    keys.command("revoke <id>").description("revoke a key, within 60 s").option("--yes", "do not ask"),
    async (api, options, id) => {
      await confirm(options, `Revoke ${id}? Whatever uses it will be refused.`);
      show(options, await api("DELETE /v1/keys/:id", { id }), () => [
        `${id} is revoked, and stops working within 60 s.`,
      ]);
    },
  );
}
