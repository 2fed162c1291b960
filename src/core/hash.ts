/** The name of a blob. */
export async function sha256(text: string): Promise<string> {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** FNV-1a of a value's JSON. It only detects changes, and saves every run from loading `crypto`. */
export function checksum(value: unknown): string {
  const text = JSON.stringify(value);
  let sum = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193);
  return (sum >>> 0).toString(16);
}

/** Stores `data` among `blobs`, and gives its hash. */
export async function addBlob(blobs: Map<string, string>, data: string): Promise<string> {
  const hash = await sha256(data);
  blobs.set(hash, data);
  return hash;
}
