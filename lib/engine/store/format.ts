/** Stamped on every stored item and queue message. */
export const FORMAT_VERSION = 1;
