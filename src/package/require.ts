import { createRequire } from "node:module";

/** For what must load at once, or only be found. In an app that is bundled to CommonJS, `import.meta` is empty. */
export const ownRequire = (): NodeJS.Require => createRequire(import.meta.url ?? __filename);
