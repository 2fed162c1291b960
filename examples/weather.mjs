// Two tools, where the second call depends on the first one's result. The task is in Chinese, and so is the answer.
// The weather here is SAMPLE DATA, not a forecast.  Run: node examples/weather.mjs
import { createAgent, tool } from "thoughtloop";
import { model, printEvent, printResult } from "./support.mjs";

const SAMPLE_DATA = {
  北京: { weather: "晴", celsius: 24, 晴: "颐和园", 雨: "中国国家博物馆" },
  上海: { weather: "雨", celsius: 19, 晴: "外滩", 雨: "上海博物馆" },
  杭州: { weather: "雨", celsius: 21, 晴: "西湖", 雨: "中国丝绸博物馆" },
};

const city = { type: "string", enum: Object.keys(SAMPLE_DATA) };

const get_weather = tool({
  description: "Give today's weather in a city (sample data).",
  input: { type: "object", properties: { city }, required: ["city"] },
  risk: "read",
  run: ({ city }) => `${city}：${SAMPLE_DATA[city].weather}，${SAMPLE_DATA[city].celsius}°C（示例数据）`,
});

const get_attraction = tool({
  description: "Suggest a place to visit in a city, for the weather that get_weather gave (sample data).",
  input: {
    type: "object",
    properties: { city, weather: { type: "string", enum: ["晴", "雨"] } },
    required: ["city", "weather"],
  },
  risk: "read",
  run: ({ city, weather }) => `${SAMPLE_DATA[city][weather]}（示例数据）`,
});

const agent = createAgent({
  model,
  tools: { get_weather, get_attraction },
  limits: { steps: 6 },
  // Written once, and rendered for whichever protocol the model uses.
  examples: [
    {
      task: "上海今天天气怎么样？请按天气推荐一个景点。",
      steps: [
        {
          thought: "先查上海的天气。",
          tool: "get_weather",
          input: { city: "上海" },
          observation: "上海：雨，19°C（示例数据）",
        },
        {
          thought: "再按天气找景点。",
          tool: "get_attraction",
          input: { city: "上海", weather: "雨" },
          observation: "上海博物馆（示例数据）",
        },
      ],
      thought: "可以回答了。",
      answer: "上海：雨，19°C。推荐上海博物馆。",
    },
  ],
});

printResult(await agent.run("北京今天天气怎么样？请按天气推荐一个景点。", { onEvent: printEvent }));
