import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type Agent, createAgent } from "../runtime/agent.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { skills } from "../tools/skills.ts";
import type { Workspace } from "./workspace.ts";

const ROLE =
  "You are a software engineer. Find the cause before you change anything, and make the smallest change that removes it. Your answer says briefly what you found and did.";
const PROJECT_SKILLS = [".agents/skills", ".claude/skills", ".github/skills", "skills"];
const USER_SKILLS = ".agents/skills";

/** An agent that works in `workspace`, with the skills in the folders of `skills`, the project's and the user's. */
export function softwareEngineer({
  workspace,
  skills: skillFolders = [],
  ...options
}: Omit<AgentOptions<string>, "verify" | "output"> & {
  workspace: Workspace;
  skills?: readonly string[];
}): Agent<string> {
  const usual = [...PROJECT_SKILLS.map((path) => join(workspace.folder, path)), join(homedir(), USER_SKILLS)];
  const own = usual.filter((path) => existsSync(path) && statSync(path).isDirectory());
  return createAgent({
    name: "software-engineer",
    ...options,
    instructions: [ROLE, options.instructions].filter(Boolean).join("\n\n"),
    plugins: [workspace.plugin, skills([...skillFolders, ...own]), ...(options.plugins ?? [])],
    verify: workspace.verify,
  });
}
