import { Parser } from "htmlparser2";

/** Names are without their prefixes, which writers choose freely. A prefixed `id` is `ref`, as some elements have both. */
export interface Element {
  name: string;
  attributes: Record<string, string | undefined>;
  children: Element[];
  /** The text directly inside it. */
  text: string;
}

const MAX_DEPTH = 500;
/** In one of the wanted elements, which is held in memory whole. */
const MAX_ELEMENTS = 2_000_000;

const localName = (name: string): string => name.slice(name.indexOf(":") + 1);

/** Each outermost element that has one of the `names`, as the text arrives. Entities that a DOCTYPE declares stay unexpanded. */
export async function* elementsIn(xml: AsyncIterable<string>, names: readonly string[]): AsyncGenerator<Element> {
  const [open, finished]: [Element[], Element[]] = [[], []];
  let [depth, held] = [0, 0];
  const parser = new Parser(
    {
      onopentag(tag, given) {
        if (++depth > MAX_DEPTH) throw new Error(`its XML is nested over ${MAX_DEPTH} deep`);
        const name = localName(tag);
        if (open.length === 0 && !names.includes(name)) return;
        held = open.length === 0 ? 1 : held + 1;
        if (held > MAX_ELEMENTS) throw new Error(`one table or slide has over ${MAX_ELEMENTS} XML elements`);
        const element: Element = { name, attributes: {}, children: [], text: "" };
        for (const key in given) element.attributes[key.endsWith(":id") ? "ref" : localName(key)] = given[key];
        open.at(-1)?.children.push(element);
        open.push(element);
      },
      ontext(text) {
        const element = open.at(-1);
        if (element) element.text += text;
      },
      onclosetag() {
        depth--;
        const element = open.pop();
        if (element && open.length === 0) finished.push(element);
      },
    },
    { xmlMode: true },
  );
  for await (const chunk of xml) {
    parser.write(chunk);
    yield* finished.splice(0);
  }
  if (depth > 0) throw new Error("its XML is cut short");
}

/** The first element down this path of names. */
export const child = (element: Element | undefined, ...path: string[]): Element | undefined =>
  path.reduce((parent, wanted) => parent?.children.find(({ name }) => name === wanted), element);

/** The `val` attribute down this path, which is how Word writes most settings. */
export const setting = (element: Element | undefined, ...path: string[]): string | undefined =>
  child(element, ...path)?.attributes.val;

/** What an application shows only if it cannot show the element before it, and text that was deleted or moved away. */
export const UNSHOWN: readonly string[] = ["Fallback", "del", "moveFrom"];

/** The outermost elements with one of these names, at any depth. */
export function descendants(element: Element | undefined, ...names: string[]): Element[] {
  return (element?.children ?? []).flatMap((each) => {
    if (names.includes(each.name)) return [each];
    return UNSHOWN.includes(each.name) ? [] : descendants(each, ...names);
  });
}
