import { spawn } from "node:child_process";
import type { Command } from "commander";
import type { Journal } from "../../core/contracts/journal.ts";
import { findRun, withJournal } from "../journal.ts";
import { type ServerFlags, serverOptions, serveUntilInterrupted } from "../serving.ts";
import { isInteractive, paint, print, printJson, tell } from "../terminal.ts";

interface ViewFlags extends ServerFlags {
  open: boolean;
}

export function define(command: Command): void {
  command
    .description("Open the viewer, to inspect, approve and compare runs in a browser")
    .argument("[id]", "the run to open: its id, or a unique prefix of it")
    .option("--agent <file>", "a module that exports an agent, so that the page can also start, continue and fork runs")
    .option("--no-open", "print the link without opening a browser");
  serverOptions(command).action((id: string | undefined, flags: ViewFlags) =>
    withJournal(flags, (journal) => view(journal, id, flags)),
  );
}

async function view(journal: Journal, prefix: string | undefined, flags: ViewFlags): Promise<void> {
  const id = prefix === undefined ? undefined : (await findRun(journal, prefix)).id;
  await serveUntilInterrupted(journal, flags, {
    anyPort: true,
    announce({ url, token, link, singleUseLink }) {
      if (flags.json) return printJson({ url, token, link: link(id) });
      print(link(id));
      tell(paint("dim", "Whoever has this link can approve actions. Press Ctrl-C to stop."));
      if (flags.open && isInteractive()) openBrowser(singleUseLink(id));
    },
  });
}

/** The link has been printed, so a failure is not reported. */
function openBrowser(url: string): void {
  const { platform, env } = process;
  const hasDesktop = platform === "darwin" || platform === "win32" || env.DISPLAY || env.WAYLAND_DISPLAY;
  if (!hasDesktop || env.SSH_CONNECTION) return;
  const [program, ...args] =
    platform === "win32" ? ["rundll32", "url.dll,FileProtocolHandler"] : [platform === "darwin" ? "open" : "xdg-open"];
  spawn(program as string, [...args, url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
