/** @type {() => Promise<void>} */
export const buildConsole = async () => {};
