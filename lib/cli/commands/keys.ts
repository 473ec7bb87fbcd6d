import type { Command } from "commander";
import type { KeyView } from "../../features/keys/views.ts";
import { confirm, note, show, table } from "../common/output.ts";
import { defaultCommand, path, remote, when } from "./common.ts";

export function addKeyCommands(program: Command): void {
  const keys = program.command("keys").description("list, create and revoke API keys");

  remote(defaultCommand(keys, "list").description("list API keys (the default)"), async (api, options) =>
    show(options, await api<{ keys: KeyView[] }>("GET", "/v1/keys"), (found) =>
      table(found.keys, {
        id: ({ id }) => id,
        kind: ({ kind }) => kind,
        "ends in": ({ hint }) => hint,
        created: ({ createdAt }) => when(createdAt),
        name: ({ name }) => name,
      }),
    ),
  );

  remote<{ client?: boolean }, [string]>(
    keys
      .command("create <name>")
      .description("create a server key, and print it this once")
      .option("--client", "a client key instead, which can only check access"),
    async (api, options, name) => {
      const kind = options.client ? "client" : "server";
      const created = await api<KeyView & { key: string }>("POST", "/v1/keys", { kind, name });
      show(options, created, ({ key }) => [key]);
      note(`That is the ${kind} key ${created.id}. Only its hash is stored, so it cannot be shown again.`);
    },
  );

  remote<{ yes?: boolean }, [string]>(
    keys.command("revoke <id>").description("revoke a key, within 60 s").option("--yes", "do not ask"),
    async (api, options, id) => {
      await confirm(options, `Revoke ${id}? Whatever uses it will be refused.`);
      show(options, await api("DELETE", path`/v1/keys/${id}`), () => [
        `${id} is revoked, and stops working within 60 s.`,
      ]);
    },
  );
}
