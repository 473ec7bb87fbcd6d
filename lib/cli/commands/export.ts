import { Argument, type Command, Option } from "commander";
import { EXPORT_KINDS, type ExportKind } from "../../features/export/columns.ts";
import { remote } from "./common.ts";
import type { ExportOptions } from "./export-files.ts";

export function addExportCommand(program: Command): void {
  remote<ExportOptions, [ExportKind[]]>(
    program
      .command("export")
      .description("write everything to files, for a spreadsheet or SQL")
      .addArgument(new Argument("[kinds...]", "only these").choices(EXPORT_KINDS))
      .option("--to <directory>", "where to write", "billhook-export")
      .addOption(new Option("--format <format>", "CSV, or JSON Lines").choices(["csv", "jsonl"]).default("csv"))
      .option("--overwrite", "replace the files of an earlier export"),
    async (api, options, kinds) => {
      const { runExport } = await import("./export-files.ts");
      await runExport(api, options, kinds.length ? kinds : EXPORT_KINDS);
    },
  );
}
