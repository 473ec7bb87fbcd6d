// The files that were recorded from the format 1 release.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gunzipSync, gzipSync } from "node:zlib";

const pathOf = (name: string) => new URL(`format-1/${name}.gz`, import.meta.url);

export const readFixture = (name: string): Buffer => gunzipSync(readFileSync(pathOf(name)));

export const readJsonFixture = (name: string) => JSON.parse(readFixture(name).toString());

export const writeFixture = (name: string, content: string | Uint8Array) =>
  writeFileSync(pathOf(name), gzipSync(content, { level: 9 }));

/** It is unpacked inside the repository, where its imports find node_modules. */
export function loadRelease() {
  const folder = fileURLToPath(new URL("../../.cache/", import.meta.url));
  mkdirSync(folder, { recursive: true });
  const file = `${folder}format-1.mjs`;
  // Test files run side by side, and none may import half of it.
  writeFileSync(`${file}.${process.pid}`, readFixture("release.mjs"));
  renameSync(`${file}.${process.pid}`, file);
  return import(/* @vite-ignore */ file);
}
