export { type ScriptedModel, type ScriptedReply, scriptedModel } from "./scripted-model.ts";
export { assertReplay, type Difference, type Replayed, type ReplayOptions, type ReplaySource, replay } from "./replay.ts";
