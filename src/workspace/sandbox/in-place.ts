// Backends that cannot mount: commands run at the copy's own path, and reach dependencies through links.
import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { ownRequire } from "../../package/require.ts";
import { isInside, remove, statOf } from "../copy/disk.ts";
import { privatePaths } from "../monorepo.ts";
import { type Backend, cacheOf, clearPlaces, type Site, supportOf } from "./backend.ts";
import { shellQuote } from "./process.ts";
import type { Toolchains } from "./toolchains.ts";

const RUNTIME = "@anthropic-ai/sandbox-runtime";

const hoistedIn = ({ home }: Site): string => join(home, "node_modules");

/** No sandbox at all. The environment is still free of secrets. */
export const unconfined =
  (toolchains: Toolchains): Backend =>
  (command, site, envAt) => {
    const launch = { cwd: site.folder, env: linkBorrowed(site, toolchains, envAt(site.home)) };
    if (process.platform === "win32") {
      // In PowerShell `npm` is a script, which the default policy refuses. This setting lasts for the one process.
      const args = ["-NoProfile", "-ExecutionPolicy", "RemoteSigned", "-Command", command];
      return { ...launch, file: "powershell.exe", args };
    }
    return { ...launch, file: "/bin/sh", args: ["-c", command] };
  };

/** Through its command line, since its library keeps one configuration for the whole process. */
export function sandboxRuntime(toolchains: Toolchains): Backend | string {
  if (process.platform === "win32") return "there is no sandbox for Windows (use WSL 2)";
  let main: string;
  try {
    main = ownRequire().resolve(RUNTIME);
  } catch {
    return `the optional sandbox is not installed (npm install ${RUNTIME})`;
  }
  return (command, site, envAt) => {
    const temporary = join(site.home, "tmp");
    remove(temporary);
    fs.mkdirSync(temporary);
    const allowWrite = [site.folder, cacheOf(site), temporary];
    const borrowed = site.borrowed.map((path) => join(site.project, path));
    const { monorepo } = toolchains;
    const secrets = monorepo ? Object.values(privatePaths(monorepo, site.project)).flat() : [];
    const filesystem = {
      denyRead: [homedir(), site.project, fs.realpathSync(tmpdir()), ...toolchains.hidden, ...secrets],
      allowRead: [
        ...(monorepo ? [hoistedIn(site), ...pathsAround(monorepo, [site.project, ...secrets])] : []),
        ...allowWrite,
        supportOf(site),
        ...borrowed,
        ...toolchains.programs,
        ...toolchains.packages,
        fs.realpathSync(join(main, "../..")),
      ],
      allowWrite,
      denyWrite: [],
    };
    const settings = join(site.home, "sandbox.json");
    fs.writeFileSync(settings, JSON.stringify({ network: { allowedDomains: [], deniedDomains: [] }, filesystem }));
    // The launcher runs outside the sandbox, so it starts away from the copy and gets no variable that points into it.
    const { PATH, HOME, ...inner } = {
      ...linkBorrowed(site, toolchains, envAt(site.home)),
      TMPDIR: temporary,
    } as NodeJS.ProcessEnv;
    const assignments = Object.entries(inner).map(([name, value]) => shellQuote(`${name}=${value}`));
    const script = `cd ${shellQuote(site.folder)} && exec env ${assignments.join(" ")} /bin/sh -c ${shellQuote(command)}`;
    const args = [join(main, "../cli.js"), "--settings", settings, "-c", script];
    return { file: process.execPath, args, cwd: supportOf(site), env: { PATH, HOME } };
  };
}

/** All under `path` but `excepted`, since here what is allowed wins over what is denied. */
function pathsAround(path: string, excepted: string[]): string[] {
  if (excepted.includes(path) || statOf(path)?.isSymbolicLink()) return [];
  if (!excepted.some((other) => isInside(path, other))) return [path];
  return fs.readdirSync(path).flatMap((name) => pathsAround(join(path, name), excepted));
}

/** Node looks for packages in each folder above the copy. It is a real folder, since the sandbox shows no link by itself. */
function linkHoisted(from: string, into: string): void {
  remove(into);
  fs.mkdirSync(into);
  for (const name of fs.existsSync(from) ? fs.readdirSync(from) : [])
    fs.symlinkSync(join(from, name), join(into, name), "junction");
}

function linkBorrowed(site: Site, { monorepo }: Toolchains, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (monorepo) linkHoisted(join(monorepo, "node_modules"), hoistedIn(site));
  for (const { source, inCopy } of clearPlaces(site, site.borrowed)) fs.symlinkSync(source, inCopy, "junction");
  if (!env.VIRTUAL_ENV && !env.CONDA_PREFIX) return env;
  // An editable install points at the original, so the copy must come first.
  return {
    ...env,
    PYTHONPATH: [join(site.folder, "src"), site.folder, env.PYTHONPATH].filter(Boolean).join(delimiter),
  };
}
