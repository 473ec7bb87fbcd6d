import type { Command } from "commander";
import { groupBy } from "../../billing/common/collections.ts";
import type { AttentionItemView, AttentionView } from "../../features/operations/views.ts";
import { aligned, indented, show } from "../common/output.ts";
import { defaultCommand, remote, when } from "./common.ts";

/** Items of one kind are listed together, with their remedy once where they share it. */
function attentionLines({ items, truncated }: AttentionView): string[] {
  if (!items.length) return ["Nothing needs attention."];
  const groups = [...groupBy(items, ({ kind }) => kind)].flatMap(([kind, some]) => {
    const rows = some.map(({ since, subjectId, customerId, detail }) => [when(since), subjectId, customerId, detail]);
    const remedies = new Set(some.map(({ remedy }) => `→ ${remedy}`));
    const heading = `${kind} (${some.length}${truncated.includes(kind) ? "+" : ""})`;
    return ["", heading, ...indented([...aligned(rows), ...remedies])];
  });
  return groups.slice(1);
}

export function addAttentionCommands(program: Command): void {
  const attention = program.command("attention").description("list what needs a person, or dismiss an item");

  remote<{ limit?: string }>(
    defaultCommand(attention, "list")
      .description("list what needs a person, each with its remedy (the default)")
      .option("--limit <number>", "how many of each kind, up to 100 (default: 25)"),
    async (api, options) => show(options, await api("GET /v1/attention", { limit: options.limit }), attentionLines),
  );

  remote<object, [AttentionItemView["kind"], string]>(
    attention.command("dismiss <kind> <id>").description("take an item off the list until it changes"),
    async (api, options, kind, subjectId) =>
      show(options, await api("POST /v1/attention/dismiss", { kind, subjectId }), () => ["Dismissed."]),
  );
}
