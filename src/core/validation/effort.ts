// A validator may try every branch of a union at every level, or compare every item of a list with every other.
// Whoever wrote it, it has to read the value to do so, and reads can be counted.

/** Nearer the top, and in shorter lists, even such work is little, so reads are not counted. */
const FREE_DEPTH = 8;
const FREE_LENGTH = 5000;
const MAX_READS = 50_000;
const READS_PER_VALUE = 20;
const TOO_MUCH = `It is too deep or too long to check in ${MAX_READS} steps. Send a flatter or a shorter value.`;

/** Until the function that it gives is called, reading `root` far more often than its size explains throws. */
export function limitReads(root: unknown): () => void {
  const counted: [object, string, unknown][] = [];
  let left = MAX_READS;
  const visit = (node: unknown, depth: number): void => {
    if (typeof node !== "object" || node === null) return;
    const isCounted = depth > FREE_DEPTH || (Array.isArray(node) && node.length > FREE_LENGTH);
    for (const [key, value] of Object.entries(node)) {
      visit(value, depth + 1);
      if (!isCounted) continue;
      const entry: (typeof counted)[number] = [node, key, value];
      counted.push(entry);
      left += READS_PER_VALUE;
      Object.defineProperty(node, key, {
        get() {
          if (--left < 0) throw new Error(TOO_MUCH);
          return entry[2];
        },
        set(next) {
          entry[2] = next;
        },
      });
    }
  };
  visit(root, 0);
  return () => {
    left = Number.POSITIVE_INFINITY;
    for (const [node, key, value] of counted) {
      if (Object.hasOwn(node, key)) Reflect.defineProperty(node, key, { value, writable: true });
    }
  };
}
