/** Part of the stored format: items packed with it can be opened only with these exact bytes. */
export const DICTIONARY = "null";
