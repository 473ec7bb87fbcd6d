/** The first of the items whose JSON fits in `maxBytes`, and at least one. */
export function fitting<Item>(items: readonly Item[], maxBytes: number): Item[] {
  let bytes = 0;
  const beyond = items.findIndex((item) => {
    bytes += Buffer.byteLength(JSON.stringify(item));
    return bytes > maxBytes;
  });
  return items.slice(0, beyond === -1 ? items.length : Math.max(1, beyond));
}
