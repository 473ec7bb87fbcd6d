// Fails when folders of lib/ import each other, types included. Biome holds the order of the top-level folders.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path/posix";

/** @typedef {Map<string, Map<string, string>>} Graph For each folder, the folders that it imports, with one example. */

const RELATIVE_IMPORT = /(?:from |import\(|declare module )"(\.[^"]+)"/g;

/**
 * The two folders, as siblings, that an import joins. A folder's own files count as one of its children.
 * @type {(from: string, to: string) => [string, string]}
 */
function siblings(from, to) {
  const fromParts = dirname(from).split("/");
  const toParts = dirname(to).split("/");
  const parting = fromParts.findIndex((part, depth) => part !== toParts[depth]);
  const depth = parting === -1 ? fromParts.length : parting;
  return [fromParts.slice(0, depth + 1).join("/"), toParts.slice(0, depth + 1).join("/")];
}

/** @type {(root: string) => Graph} */
function readGraph(root) {
  /** @type {Graph} */
  const graph = new Map();
  const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((file) => /\.tsx?$/.test(file));
  for (const file of files.map((name) => join(root, name.replaceAll("\\", "/")))) {
    for (const [, specifier = ""] of readFileSync(file, "utf8").matchAll(RELATIVE_IMPORT)) {
      const target = join(dirname(file), specifier);
      const [from, to] = siblings(file, target);
      if (from !== to) graph.set(from, (graph.get(from) ?? new Map()).set(to, `${file} imports ${target}`));
    }
  }
  return graph;
}

/**
 * The imports of the shortest way from a folder back to itself.
 * @type {(graph: Graph, start: string) => string[] | undefined}
 */
function circleThrough(graph, start) {
  /** @type {Map<string, string[]>} */
  const ways = new Map([[start, []]]);
  for (const [folder, way] of ways) {
    for (const [next, example] of graph.get(folder) ?? []) {
      if (next === start) return [...way, example];
      if (!ways.has(next)) ways.set(next, [...way, example]);
    }
  }
  return undefined;
}

const graph = readGraph(process.argv[2] ?? "lib");
const circles = new Set([...graph.keys()].flatMap((folder) => circleThrough(graph, folder)?.sort().join("\n  ") ?? []));
for (const circle of circles) console.error(`These folders import each other:\n  ${circle}`);
process.exitCode = circles.size ? 1 : 0;
