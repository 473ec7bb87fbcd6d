// Reads the parts of a Markdown page that can be checked.

const FENCE = /^( *)```(\w*)[^\n]*\n([\s\S]*?)^ *```$/gm;
const SHELLS = ["sh", "bash", "shell", "console"];

const lineAt = (text: string, index: number) => text.slice(0, index).split("\n").length;
const prose = (text: string) => text.replace(FENCE, "");

export const blocksOf = (text: string) =>
  [...text.matchAll(FENCE)].map(({ 2: language, 3: code, index }) => ({ language, code, line: lineAt(text, index) }));

/** The arguments of each `billhook` command in a line of shell. */
function commandsIn(line: string): string[][] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  const commands: string[][] = [[]];
  for (const word of words) {
    if (word.startsWith("#")) break;
    if (/^(\|\|?|&&?|;|\d?>.*|<)$/.test(word)) commands.push([]);
    else commands.at(-1).push(word.replace(/["']/g, ""));
  }
  return commands.flatMap((command) => {
    const start = command.findIndex((word) => !/^(\$|npx|\w+=.*)$/.test(word));
    return command[start] === "billhook" && command.length > start + 1 ? [command.slice(start + 1)] : [];
  });
}

/** A command named in a sentence is a `mention`, which may leave out its arguments. */
export function commandsOf(text: string) {
  const lines = blocksOf(text)
    .filter(({ language }) => SHELLS.includes(language))
    .flatMap(({ code }) => code.replaceAll("\\\n", " ").split("\n"));
  const spans = [...prose(text).matchAll(/`([^`]+)`/g)].map(([, span]) => span);
  return [
    ...lines.flatMap(commandsIn).map((words) => ({ words, mention: false })),
    ...spans.flatMap(commandsIn).map((words) => ({ words, mention: true })),
  ];
}

export const relativeLinksOf = (text: string) =>
  [
    ...prose(text)
      .replace(/`[^`]*`/g, "")
      .matchAll(/\]\(([^)\s]+)[^)]*\)/g),
  ]
    .map(([, target]) => target)
    .filter((target) => !/^[a-z]+:/.test(target));

/** As GitHub derives them from headings. */
export const anchorsOf = (text: string) =>
  [...prose(text).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
