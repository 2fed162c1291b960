import { hasCode, ThoughtloopError } from "../core/errors.ts";

/** Loads an optional peer dependency, or says how to install it. `install` is what follows `npm install`. */
export async function loadOptional<Module>(
  load: () => Promise<Module>,
  need: { for: string; install: string },
): Promise<Module> {
  try {
    return await load();
  } catch (cause) {
    if (!hasCode(cause, "ERR_MODULE_NOT_FOUND")) throw cause;
    const message = `${need.for} needs a package that is not installed. Run: npm install ${need.install}`;
    throw new ThoughtloopError("missing-package", message, { cause });
  }
}
