// Two tools, where the second call depends on the first one's result. The task is in Chinese, and so is the answer.
// The weather here is SAMPLE DATA, not a forecast.  Run: node examples/weather.mjs
import { createAgent, tool } from "thoughtloop";
import { model, printEvent, printResult } from "./support.mjs";

const SAMPLE_DATA = {
  北京: { weather: "晴", celsius: 24, 晴: "颐和园", 雨: "中国国家博物馆" },
  上海: { weather: "雨", celsius: 19, 晴: "外滩", 雨: "上海博物馆" },
  杭州: { weather: "晴", celsius: 21, 晴: "西湖", 雨: "中国丝绸博物馆" },
};

const city = { type: "string", enum: Object.keys(SAMPLE_DATA) };

const weatherIn = (city) => `${city}：${SAMPLE_DATA[city].weather}，${SAMPLE_DATA[city].celsius}°C（示例数据）`;
const placeIn = (city, weather) => `${SAMPLE_DATA[city][weather]}（示例数据）`;
const taskFor = (city) => `${city}今天天气怎么样？请按天气推荐一个景点。`;

const get_weather = tool({
  description: "Give today's weather in a city (sample data).",
  input: { type: "object", properties: { city }, required: ["city"] },
  risk: "read",
  run: ({ city }) => weatherIn(city),
});

const get_attraction = tool({
  description: "Suggest a place to visit in a city, for the weather that get_weather gave (sample data).",
  input: {
    type: "object",
    properties: { city, weather: { type: "string", enum: ["晴", "雨"] } },
    required: ["city", "weather"],
  },
  risk: "read",
  run: ({ city, weather }) => placeIn(city, weather),
});

function workedExample(city) {
  const { weather, [weather]: place } = SAMPLE_DATA[city];
  return {
    task: taskFor(city),
    steps: [
      { thought: "First the weather.", tool: "get_weather", input: { city }, observation: weatherIn(city) },
      {
        thought: "Next an attraction.",
        tool: "get_attraction",
        input: { city, weather },
        observation: placeIn(city, weather),
      },
    ],
    thought: "I have both.",
    answer: `${city}：${weather}。推荐${place}。`,
  };
}

const agent = createAgent({
  model,
  tools: { get_weather, get_attraction },
  limits: { steps: 6 },
  // A thought proves nothing, so the answer must rest on an observation. What this gives goes back to the model.
  verify(answer, { steps }) {
    const looked = steps.flatMap((step) => step.actions).findLast(({ tool }) => tool === "get_attraction");
    const place = looked?.observation?.text.replace("（示例数据）", "");
    return place ? answer.includes(place) || `推荐${place}。` : "再按天气找景点：get_attraction";
  },
  // Written once, and rendered for whichever protocol the model uses.
  examples: ["上海", "杭州"].map(workedExample),
});

printResult(await agent.run(taskFor("北京"), { onEvent: printEvent }));
