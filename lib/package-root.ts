/** The package's folder. This file is one level below it, as is the bundle in dist/ that it ends up in. */
export const PACKAGE_ROOT: URL = new URL("..", import.meta.url);
