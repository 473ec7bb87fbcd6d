// Stands for `import.meta.url` in the CommonJS bundles.
import { pathToFileURL } from "node:url";

export const importMetaUrl = pathToFileURL(__filename).href;
