import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Agent, createAgent } from "../runtime/agent.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { skills } from "../tools/skills.ts";
import type { Workspace } from "./workspace.ts";

const ROLE =
  "You are a software engineer. Find the cause before you change anything, and make the smallest change that removes it. Your answer says briefly what you found and did.";
const PROJECT_SKILLS = [".agents/skills", ".claude/skills", ".github/skills", "skills"];

/** An agent that works in `workspace`, with the project's skills and those in the folders of `skills`. */
export function softwareEngineer({
  workspace,
  skills: skillFolders = [],
  ...options
}: Omit<AgentOptions<string>, "verify" | "output"> & {
  workspace: Workspace;
  skills?: readonly string[];
}): Agent<string> {
  const own = PROJECT_SKILLS.map((path) => join(workspace.folder, path)).filter(
    (path) => existsSync(path) && statSync(path).isDirectory(),
  );
  return createAgent({
    name: "software-engineer",
    ...options,
    instructions: [ROLE, options.instructions].filter(Boolean).join("\n\n"),
    plugins: [workspace.plugin, skills([...skillFolders, ...own]), ...(options.plugins ?? [])],
    verify: workspace.verify,
  });
}
