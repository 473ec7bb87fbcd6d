/** Works through `items`, `width` at a time. A failure is thrown only once no work is left running. */
export async function concurrently<Item>(
  items: Iterable<Item>,
  width: number,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  const all = [...items];
  const queue = all.values();
  const workers = all.slice(0, width).map(async () => {
    for (const item of queue) await work(item);
  });
  for (const result of await Promise.allSettled(workers)) if (result.status === "rejected") throw result.reason;
}
