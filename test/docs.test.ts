import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { EVENT_TYPES } from "../lib/billing/wire/wire.ts";
import { createProgram } from "../lib/cli/program.ts";
import { createGuapocadoClient } from "../lib/sdk/index.ts";
import packageJson from "../package.json" with { type: "json" };
import { anchorsOf, blocksOf, commandsOf, relativeLinksOf } from "./support/markdown.ts";
import { ROOT, typeErrors } from "./support/type-check.ts";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const exists = (path: string) => existsSync(join(ROOT, path));

const pages = ["README.md", ...(exists("docs") ? readdirSync(join(ROOT, "docs")) : []).map((name) => `docs/${name}`)]
  .filter((path) => path.endsWith(".md") && exists(path))
  .map((path) => ({ path, text: read(path) }));

const PARSED = ["parsed", "commander.helpDisplayed", "commander.version"];
const LEFT_OUT = ["missingArgument", "missingMandatoryOptionValue", "optionMissingArgument", "help"];

async function commandProblems(text: string) {
  const problems = [];
  for (const { words, mention } of commandsOf(text)) {
    const program = createProgram().hook("preAction", () => {
      throw Object.assign(new Error(), { code: "parsed" });
    });
    const silence = (command) => {
      command.exitOverride().configureOutput({ writeOut() {}, writeErr() {} });
      command.commands.forEach(silence);
    };
    silence(program);
    const error = await program.parseAsync(words, { from: "user" }).catch((thrown) => thrown);
    const isFine =
      PARSED.includes(error.code) || (mention && LEFT_OUT.some((end) => error.code === `commander.${end}`));
    if (!isFine) problems.push(`billhook ${words.join(" ")}: ${error.message}`);
  }
  return problems;
}

/** The manual is also read in node_modules, where there are only these. */
const isPacked = (path: string) => ["README.md", "LICENSE", ...packageJson.files].includes(path.split("/")[0]);

const brokenLinks = (path: string, text: string) =>
  relativeLinksOf(text).filter((link) => {
    const [file, anchor] = link.split("#");
    const target = join(dirname(path), decodeURIComponent(file));
    if (file && !(exists(target) && isPacked(target))) return true;
    return anchor && (!file || file.endsWith(".md")) && !anchorsOf(file ? read(target) : text).includes(anchor);
  });

test("every TypeScript example compiles", () => {
  const faulty = { path: "faulty.md", text: 'Text\n```ts\nimport { nothing } from "billhook";\n```\n' };
  // Padding makes the compiler's line numbers those of the page.
  const modules = [...pages, faulty].flatMap(({ path, text }) =>
    blocksOf(text)
      .filter(({ language }) => ["ts", "typescript"].includes(language))
      .map(({ code, line }) => [`${path.replace("/", "-")}-${line}.ts`, "\n".repeat(line) + code]),
  );
  expect(typeErrors(Object.fromEntries(modules))).toEqual([expect.stringMatching(/^faulty.md-2.ts\(3,/)]);
});

test.each(pages)("the commands in $path parse", async ({ text }) => {
  expect(await commandProblems(text)).toEqual([]);
});

test.each(pages)("the links in $path resolve", ({ path, text }) => {
  expect(brokenLinks(path, text)).toEqual([]);
});

test("a wrong command, flag, link or anchor is noticed", async () => {
  const shell = "```sh\nA=1 npx billhook dev \\\n  --prot 1 | cat\nbillhook dev --port 1 # fine\n```";
  const text = `# A title\n\`billhook deve\` [a](gone.md) [b](#a-title) [c](#other) [d](LICENSE) [e](lib/index.ts)\n${shell}\n`;
  expect(await commandProblems(text)).toEqual([expect.stringContaining("--prot"), expect.stringContaining("deve")]);
  expect(brokenLinks("README.md", text)).toEqual(["gone.md", "#other", "lib/index.ts"]);
});

const REFERENCED = {
  CustomerSnapshot: "Customer",
  SubscriptionSnapshot: "Subscription",
  SubscriptionItem: "Subscription",
  ScheduledChange: "Subscription",
  PurchaseSnapshot: "Purchase",
  Grant: "Grant",
  InvoiceSnapshot: "Invoice",
  DisputeSnapshot: "Dispute",
  UsageBalance: "Balance",
  OveragePeriod: "Period",
  Notice: "Notice",
};

test.each(Object.entries(REFERENCED))("the events page has every field of %s", (type, heading) => {
  const source = ["wire", "usage", "selling"].map((name) => read(`lib/billing/wire/${name}.ts`)).join("");
  const [declaration] = source.split(`export interface ${type} {`)[1].split("\n}");
  const fields = [...declaration.matchAll(/^ {2}(\w+)\??:/gm)].map(([, name]) => name);
  const [section] = read("docs/events.md").split(`### ${heading}\n`)[1].split("\n#");
  expect(fields.length).toBeGreaterThan(2);
  expect(fields.filter((name) => !section.includes(`\`${name}\``))).toEqual([]);
});

test("the events page has every type of event", () => {
  expect(EVENT_TYPES.filter((type) => !read("docs/events.md").includes(`| \`${type}\` |`))).toEqual([]);
});

test("the SDK's page names each of the client's methods, and no other", () => {
  const client = createGuapocadoClient({ apiUrl: "http://127.0.0.1", apiKey: "key" });
  const methods = Object.entries(client).flatMap(([name, member]) =>
    typeof member === "function" ? [name] : Object.keys(member).map((method) => `${name}.${method}`),
  );
  const [section] = read("docs/sdk.md").split("\n### ");
  const named = [...section.matchAll(/`([\w.]+)\(/g)].map(([, name]) => name);
  expect(named.sort()).toEqual(methods.sort());
});
