import type { Model, ModelInfo } from "../../core/contracts/model.ts";
import type { Endpoint } from "../endpoint.ts";
import { setsSampling } from "../options.ts";
import { listedInfo } from "../prices.ts";
import { Client } from "../wire/client.ts";
import { ResponsesReader } from "./reply.ts";
import { type Abilities, REASONS_ON_REQUEST, responsesFields, responsesInput } from "./request.ts";

// There is no API to ask, but these lists name only older models and so cannot go stale.
const WITHOUT_REASONING = /^(ft:)?(gpt-[34]|chatgpt)|-chat\b/;
const WITHOUT_VISION = /^(ft:)?(gpt-3|gpt-4(-0\d{3}|-32k|$|:)|o[13]-mini|gpt-oss)/;

/** OpenAI's Responses API, with nothing stored on the server. */
export function responsesModel(endpoint: Endpoint): Pick<Model, "describe" | "generate"> {
  const reasons = !WITHOUT_REASONING.test(endpoint.id);
  const abilities: Abilities = { summaries: reasons, encrypts: reasons };
  const client = new Client(endpoint, {
    path: "responses",
    listName: "input",
    entries: responsesInput,
    fields: (request) => responsesFields(request, endpoint, abilities),
    optional: ["parallel_tool_calls", "prompt_cache_key"],
    learn(errorText) {
      // Summaries are refused to organisations that OpenAI has not verified.
      if (abilities.summaries && /reasoning.summar|parameter: .reasoning\W /i.test(errorText))
        abilities.summaries = false;
      else if (abilities.encrypts && /encrypted.content is not supported|\binclude$/i.test(errorText.trim()))
        abilities.encrypts = false;
      else return false;
      return true;
    },
    reader: (draft) => new ResponsesReader(draft),
  });
  let known: ModelInfo | undefined;
  return {
    generate: (request, call) => client.generate(request, call),
    async describe() {
      const { id, options } = endpoint;
      // A temperature is refused together with reasoning.
      const effort = options.effort ?? (setsSampling(options) && REASONS_ON_REQUEST.test(id) ? "none" : undefined);
      const protocol = reasons && effort !== "none" ? "thinking" : "native";
      const sees = !WITHOUT_VISION.test(id);
      known ??= { ...(await listedInfo(id, { providerId: "openai" })), protocol, takes: { images: sees, pdf: sees } };
      return known;
    },
  };
}
