/** Reads a list to its end. `nextOf` gives a page's cursor. */
export async function* pagesOf<Page>(
  read: (cursor: string | undefined) => Promise<Page>,
  nextOf: (page: Page) => string | null,
): AsyncGenerator<Page> {
  let cursor: string | undefined;
  do {
    const page = await read(cursor);
    yield page;
    cursor = nextOf(page) ?? undefined;
  } while (cursor);
}
