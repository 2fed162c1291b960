// Not a model: it gives an episode's recorded replies in turn, and the tools give what was recorded for that very call.
// The parser, the loop, the guards and the scorer are the real ones. It plays one episode at a time.
import { tool } from "thoughtloop";
import { isRecorded, NOT_RECORDED, readEpisodes } from "./episodes.mjs";

const { REPLAY_FILE, REPLAY_MODEL, REPLAY_RULES } = process.env;
const episodes = new Map(readEpisodes(REPLAY_FILE).map((episode) => [episode.id, episode]));
const isShop = [...episodes.values()].some((episode) => "score" in episode);
let playing;

const recordedStep = (state, ahead) => episodes.get(state.start.meta.taskId).steps[state.steps.length - 1 + ahead];

const model = {
  spec: `replay:${REPLAY_MODEL}`,
  generate: async () => ({
    text: recordedStep(playing, 1)?.reply ?? "Final Answer: (the recording ends)",
    stop: "end",
  }),
};

const recorded = (name) =>
  tool({
    description: `The recorded ${name}.`,
    input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
    risk: "read",
    run({ text }, { run }) {
      const step = recordedStep(run.state, 0);
      return isRecorded(step, name, text) ? step.observation : NOT_RECORDED;
    },
  });

const player = {
  name: "replay",
  open(run) {
    playing = run.state;
  },
  // Under the original rules, a reply that the paper's loop could not read is refused here too.
  afterReply(run) {
    const step = recordedStep(run.state, 1);
    return REPLAY_RULES === "original" && step?.rejected && step.malformed
      ? { kind: "reject", text: step.observation }
      : undefined;
  },
};

export default {
  name: "replay",
  model,
  protocol: "text",
  tools: isShop ? {} : { search: recorded("search"), lookup: recorded("lookup") },
  plugins: [player],
};
