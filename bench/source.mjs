import { createJiti } from "jiti";

const jiti = createJiti(import.meta.url, { interopDefault: false });

/** A module of src/ that the package does not export. */
export const importSource = (path) => jiti.import(`../src/${path}`);
