import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Plugin } from "../core/contracts/plugin.ts";
import type { Wording } from "../core/contracts/protocol.ts";
import { WORDING } from "../protocols/wording.ts";
import { type Agent, createAgent } from "../runtime/agent.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { type Aid, isSmall } from "../small-models/aids.ts";
import { skills } from "../tools/skills.ts";
import type { Workspace } from "./workspace.ts";

const ROLE =
  "You are a software engineer. Find the cause, and make the smallest change that removes it. Answer with what you found and did, briefly.";
const SMALL_WORDING = {
  role: "",
  native:
    'In each reply, first think: say which line is wrong, and why. Then make one tool call. When the task is done, write "Answer:" and one sentence instead.',
};
const NOT_FOR_SMALL = ["run_command", "delete_file", "git_push"];
/**
 * Most guard records and facts, while code is full of new names and numbers, and it is the tests that check a claim. A task
 * that is repeated after a good edit is done again.
 */
const EXCEPT_AIDS: Aid[] = [
  "worked-example",
  "look-first",
  "hold-invented",
  "check-facts",
  "check-claims",
  "task-reminder",
];
const PROJECT_SKILLS = [".agents/skills", ".claude/skills", ".github/skills", "skills"];
const USER_SKILLS = ".agents/skills";

const withRole = (own?: string): string => [ROLE, own].filter(Boolean).join("\n\n");

/** An agent that works in `workspace`, with the skills in the folders of `skills`, the project's and the user's. */
export function softwareEngineer({
  workspace,
  skills: skillFolders = [],
  instructions,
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
    instructions:
      typeof instructions === "function" ? async (run) => withRole(await instructions(run)) : withRole(instructions),
    plugins: [workspace.plugin, promptPlugin(workspace), skills([...skillFolders, ...own]), ...(options.plugins ?? [])],
    verify: workspace.verify,
  });
}

/** A closing summary in prose is an answer, since the tests check it. A small model gets a short prompt and few tools. */
function promptPlugin({ verify, sandbox }: Workspace): Plugin {
  const testsRunUnasked = verify !== undefined && sandbox.name !== "none";
  const leftOut = [...NOT_FOR_SMALL, ...(testsRunUnasked ? ["run_tests"] : [])];
  return {
    name: "engineer",
    brief(given) {
      const brief = { ...given, mustFinish: false, exceptAids: EXCEPT_AIDS };
      if (!brief.aids || !isSmall(brief)) return brief;
      const own = Object.entries(brief.wording).filter(([name, text]) => text !== WORDING[name as keyof Wording]);
      return {
        ...brief,
        tools: brief.tools.filter(({ name }) => !leftOut.includes(name)),
        wording: { ...WORDING, ...SMALL_WORDING, ...Object.fromEntries(own) },
      };
    },
  };
}
