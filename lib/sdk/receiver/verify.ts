export interface VerifyOptions {
  /** The request's body, exactly as it came. */
  payload: string | Uint8Array;
  /** Give several while a secret is being rotated. */
  secret: string | readonly string[];
  /** The `guapocado-signature` header. */
  signature: string | null | undefined;
  /** How far the signature's time may be from `now`. The default is 300. */
  toleranceSeconds?: number;
  /** Epoch milliseconds. The default is the present. */
  now?: number;
}

const MAX_SIGNATURES = 8;
const HMAC = { name: "HMAC", hash: "SHA-256" };

const encode = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);

const fromHex = (hex: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));

/** Whether any `v1` of the header is a recent signature of the payload by any of the secrets. */
export async function verifyGuapocadoSignature(options: VerifyOptions): Promise<boolean> {
  const { payload, secret, signature, toleranceSeconds = 300, now = Date.now() } = options;
  const fields = (signature ?? "").split(",").map((field) => field.trim());
  const time = fields.find((field) => /^t=\d+$/.test(field))?.slice(2);
  if (!time || !(Math.abs(now / 1000 - Number(time)) <= toleranceSeconds)) return false;
  const candidates = fields.filter((field) => /^v1=[0-9a-f]{64}$/i.test(field)).slice(-MAX_SIGNATURES);
  const signed = await new Blob([`${time}.`, payload as BlobPart]).arrayBuffer();
  for (const each of [secret].flat().filter(Boolean)) {
    const key = await crypto.subtle.importKey("raw", encode(each), HMAC, false, ["verify"]);
    for (const candidate of candidates) {
      // Web Crypto compares in constant time.
      if (await crypto.subtle.verify(HMAC, key, fromHex(candidate.slice(3)), signed)) return true;
    }
  }
  return false;
}
