import { warn } from "./errors.ts";

const warned = new Set<string>();

/** Warns once for each unknown option. `known` does not compile unless it lists every option. */
export function warnOfUnknown<Options extends object, Name extends keyof Options & string>(
  owner: string,
  options: Options | undefined,
  known: readonly Name[] & (keyof Options & string extends Name ? unknown : never),
): void {
  if (typeof options === "string") {
    warn(`${owner} takes its options as an object, so a string has no effect. It takes ${known.join(", ")}.`);
    return;
  }
  for (const [name, value] of Object.entries(options ?? {})) {
    if (value === undefined || known.includes(name as Name) || warned.has(`${owner} ${name}`)) continue;
    warned.add(`${owner} ${name}`);
    warn(`${owner} has no option "${name}", so it has no effect. It takes ${known.join(", ")}.`);
  }
}
