export {
  assertReplay,
  type Difference,
  type Replayed,
  type ReplayOptions,
  type ReplaySource,
  replay,
} from "./replay.ts";
export { type ScriptedModel, type ScriptedReply, scriptedModel } from "./scripted-model.ts";
