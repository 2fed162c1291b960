// Replays recorded GPT-3 episodes through `thoughtloop eval`, and lists each one that ends otherwise than it did.
//
//   npm run eval:replay -- FOLDER        with fever.jsonl, hotpotqa.jsonl and webshop.jsonl
//
// The recorded replies go through the real parser, loop, guards and scorer. A tool returns the recorded observation
// only for the recorded call. The episodes are from ysymyth/ReAct (FEVER, WebShop) and noahshinn/reflexion (HotpotQA).
//
// Every episode that the loop guard stops had failed, and repeats one action with one result three times. The other
// differences come from the parser:
//
//   FEVER 3522    Blank lines come before Finish[…]. The paper's loop refused the reply, and we accept its right answer.
//   FEVER 565     Blank lines come before Lookup[…]. We make the call, but the recording has no result for it.
//   FEVER 5074    Text follows Lookup[…]. We make the call and drop the text, and then stop the run as a loop.
//   FEVER 5671    "Login" is unusable in both loops.
//   WebShop 0, 97, 148, 228, 430    A think[… is cut off. We never repair a call, but the same purchases follow.
//
// In FEVER 2817, 3991 and 6626 the paper's loop asked a second time for a missing action. The replay joins the replies.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { readEpisodes } from "./episodes.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const FEVER = { set: "fever", model: "text-davinci-002", flags: ["--max-steps", "7", "--score", "exact"] };
const REPLAYS = [
  { ...FEVER, rules: "original" },
  { ...FEVER },
  { set: "hotpotqa", model: "text-davinci-003", flags: ["--max-steps", "6"] },
  { set: "webshop", model: "text-davinci-002", flags: ["--max-steps", "14", "--env", "node shop.mjs"] },
];

const folder = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? here("../../../shared/data/episodes"));
const home = mkdtempSync(join(tmpdir(), "thoughtloop-replay-"));
const percent = (share) => (100 * share).toFixed(1);

function replay({ model, flags, rules = "ours" }, file) {
  const args = [
    "eval",
    file,
    "--agent",
    "agent.mjs",
    "--concurrency",
    "1",
    "--journal",
    join(home, "runs.db"),
    "--json",
  ];
  const env = { ...process.env, THOUGHTLOOP_HOME: home, REPLAY_FILE: file, REPLAY_MODEL: model, REPLAY_RULES: rules };
  const options = { cwd: here("."), env, maxBuffer: 2 ** 26, stdio: "pipe", encoding: "utf8" };
  return JSON.parse(execFileSync(process.execPath, [here("../../dist/cli/main.js"), ...args, ...flags], options));
}

/** How the replay of an episode differs from its recording, if it does. */
function changeIn(episode, { outcome, answer, why = "", steps, score }) {
  const before = `${episode.correct ? "right" : "wrong"}, ${episode.end} after ${episode.steps.length} steps`;
  const now = `${outcome}, ${why || `answered ${answer}`} after ${steps} steps`;
  const isShop = "score" in episode;
  // The report clips long answers.
  const sameResult = isShop ? score === episode.score : answer?.slice(0, 200) === episode.answer?.slice(0, 200);
  const isSame = sameResult && (outcome === "right") === episode.correct && steps >= episode.steps.length;
  return isSame ? undefined : `${episode.id}: was ${before}; now ${now}`;
}

try {
  console.log("Replays of recorded episodes. No model is asked.");
  for (const one of REPLAYS) {
    const file = join(folder, `${one.set}.jsonl`);
    const episodes = readEpisodes(file);
    const [{ accuracy, counts, attempts, score }] = replay(one, file).variants;
    const recorded = episodes.filter(({ correct }) => correct).length;
    const name = `${one.set}${one.rules ? ", refusing what the original loop refused" : ""}`;
    const reward = one.set === "webshop" ? `, mean reward ${percent(score)}` : "";
    console.log(
      `\n${name}: ${percent(accuracy.value)} (${counts.right} of ${episodes.length}${reward}); recorded ${percent(recorded / episodes.length)}`,
    );
    for (const [index, episode] of episodes.entries()) {
      const change = changeIn(episode, attempts[index]);
      if (change) console.log(`  ${change}`);
      if (episode.correct && attempts[index].outcome !== "right") process.exitCode = 1;
    }
  }
} finally {
  rmSync(home, { recursive: true, force: true });
}
