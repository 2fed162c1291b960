// The schema of one step: a thought, then one of the tools with its input.

import { isTiny, type ModelInfo } from "../../core/contracts/model.ts";
import { isObject, type JsonSchema } from "../../core/json.ts";
import { followRef, mapInner } from "../../schemas/json-schema.ts";
import { FINISH, finishInput } from "../reading/toolbox.ts";

interface Choice {
  name: string;
  input: JsonSchema;
}

/** For strings and lists whose own schema sets no limit. */
interface Bounds {
  thought: number;
  string?: number;
  list: number;
}

/** A model under a billion parameters repeats itself until something stops it. */
const TIGHT: Bounds = { thought: 240, string: 300, list: 12 };
/** A string may be a whole file, and one that was closed early would run cut off. So only the reply's limit ends it. */
const LOOSE: Bounds = { thought: 400, list: 500 };

export const boundsFor = ({ parameters }: ModelInfo): Bounds => (isTiny(parameters) ? TIGHT : LOOSE);

const record = (properties: Record<string, JsonSchema>): JsonSchema => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

/** Without `minLength`, a model may give an empty answer. */
export const finishChoice = (output: JsonSchema = { type: "string", minLength: 1 }): Choice => ({
  name: FINISH,
  input: finishInput(output),
});

/** The union stands below the root, since hosted servers refuse one at the top. */
export function stepSchema(choices: readonly Choice[], bounds: Bounds): JsonSchema {
  const $defs: Record<string, unknown> = {};
  const actions = choices.map(({ name, input }) =>
    record({ tool: { type: "string", enum: [name] }, input: embed({ type: "object", ...input }, bounds, $defs) }),
  );
  const step = record({ thought: { type: "string", maxLength: bounds.thought }, action: { anyOf: actions } });
  return Object.keys($defs).length > 0 ? { ...step, $defs } : step;
}

/** A bounded copy of `root` that can be nested in another schema: what it refers to moves to `$defs`. */
function embed(root: JsonSchema, bounds: Bounds, $defs: Record<string, unknown>): JsonSchema {
  const moved = new Map<string, string>();
  const move = ($ref: string): string => {
    if (!moved.has($ref)) {
      const name = `d${Object.keys($defs).length}`;
      moved.set($ref, `#/$defs/${name}`);
      $defs[name] = {};
      const target = followRef({ $ref }, root);
      $defs[name] = isObject(target) ? copy(target) : target;
    }
    return moved.get($ref) as string;
  };
  const copy = (schema: JsonSchema): JsonSchema => {
    const { $defs: _moved, definitions: _alsoMoved, $id: _base, ...rest } = schema;
    const reference = typeof rest.$ref === "string" && { $ref: move(rest.$ref) };
    return { ...mapInner(rest, copy), ...reference, ...limitsFor(schema, bounds) };
  };
  return copy(root);
}

function limitsFor(schema: JsonSchema, { string, list }: Bounds): JsonSchema {
  const types = [schema.type].flat();
  const isFreeText = types.includes("string") && !schema.enum && !("const" in schema);
  return {
    ...(isFreeText && string && { maxLength: schema.maxLength ?? Math.max(string, Number(schema.minLength ?? 0)) }),
    ...(types.includes("array") && { maxItems: schema.maxItems ?? Math.max(list, Number(schema.minItems ?? 0)) }),
  };
}
