import { readFileSync } from "node:fs";
import type { ModelPrice, PriceOptions } from "@pydantic/genai-prices";
import type { ModelInfo, Price } from "../core/contracts/model.ts";
import { messageOf, ThoughtloopError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import { isPrice, PRICE_SHAPE } from "./options.ts";

/** What the list bundled with genai-prices knows of a model. It makes no request. */
export async function listedInfo(id: string, where: PriceOptions): Promise<ModelInfo> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const found = calcPrice({}, id, where);
  if (!found) return {};
  const price = priceFrom(found.model_price, 0);
  const contextTokens = found.model.context_window;
  return { ...(price && { price }), ...(contextTokens && { contextTokens }) };
}

/** The price of requests with more than `tokens` of input, and of the tiers beyond. */
function priceFrom(listed: ModelPrice, tokens: number): Price | undefined {
  const rates = [listed.input_mtok, listed.output_mtok, listed.cache_read_mtok, listed.cache_write_mtok];
  const [input, output, cachedInput, cacheWrite] = rates.map((rate) =>
    typeof rate === "object" ? (rate.tiers.findLast(({ start }) => start <= tokens)?.price ?? rate.base) : rate,
  );
  if (input === undefined || output === undefined) return undefined;
  const starts = rates.flatMap((rate) => (typeof rate === "object" ? rate.tiers.map(({ start }) => start) : []));
  const next = Math.min(...starts.filter((start) => start > tokens));
  const dearer = Number.isFinite(next) ? priceFrom(listed, next) : undefined;
  return {
    input,
    output,
    ...(cachedInput !== undefined && { cachedInput }),
    ...(cacheWrite !== undefined && { cacheWrite }),
    ...(dearer && { above: { tokens: next, price: dearer } }),
  };
}

/** The file is a JSON object of prices by spec. `provider:*` covers the rest of a provider's models. */
export async function priceInFile(path: string, spec: string): Promise<Price | undefined> {
  const { decodeText } = await import("../text/decode.ts");
  let prices: unknown;
  try {
    prices = JSON.parse(decodeText(readFileSync(path)));
  } catch (cause) {
    throw invalidFile(path, `cannot be read as JSON (${messageOf(cause).split("\n")[0]})`);
  }
  if (!isObject(prices)) throw invalidFile(path, "is not a JSON object");
  const wrong = Object.keys(prices).find((key) => !isPrice(prices[key]));
  if (wrong !== undefined) throw invalidFile(path, `has a wrong price for ${JSON.stringify(wrong)}`);
  return (prices[spec] ?? prices[`${spec.split(":")[0]}:*`]) as Price | undefined;
}

function invalidFile(path: string, problem: string): ThoughtloopError {
  const fix = `It should map each model's spec to a price like ${PRICE_SHAPE}.`;
  return new ThoughtloopError("invalid-prices", `THOUGHTLOOP_PRICES names ${path}, which ${problem}. ${fix}`);
}
