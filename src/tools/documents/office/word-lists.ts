// Word stores no number with a numbered paragraph, though people cite it: "see 4.2".
import { child, descendants, type Element, setting } from "./xml.ts";

const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});
const MAX_SPELLED = 4000;

/** From the `abstractNum` and `num` elements. The function gives the marker of a list's next item, so call it in order. */
export function listMarkers(definitions: readonly Element[]): (list: string, level: number) => string {
  const named = (wanted: string, key: string) =>
    new Map(definitions.filter(({ name }) => name === wanted).map((each) => [each.attributes[key], each]));
  const [shapes, lists] = [named("abstractNum", "abstractNumId"), named("num", "numId")];
  const counters = new Map<Element, number[]>();
  const begun = new Set<Element>();
  const atLevel = (parent: Element, name: string, level: number) =>
    descendants(parent, name).find(({ attributes }) => Number(attributes.ilvl) === level);

  return (id, level) => {
    const list = lists.get(id);
    const shape = shapes.get(setting(list, "abstractNumId"));
    if (!list || !shape) return "";
    const levelOf = (at: number) => child(atLevel(list, "lvlOverride", at), "lvl") ?? atLevel(shape, "lvl", at);
    const startOf = (at: number) => Number(setting(levelOf(at), "start") ?? 1);
    const own = levelOf(level);
    if (!own) return "";
    if (setting(own, "numFmt") === "bullet") return "- ";

    // Lists of one shape count on from each other, unless one says where it starts.
    const counts = counters.get(shape)?.slice(0, level + 1) ?? [];
    const override = atLevel(list, "lvlOverride", level);
    const restart = override && !begun.has(override) ? setting(override, "startOverride") : undefined;
    if (override) begun.add(override);
    counts[level] = Number(restart ?? (counts[level] ?? startOf(level) - 1) + 1);
    counters.set(shape, counts);
    const marker = (setting(own, "lvlText") ?? "").replace(/%(\d)/g, (_, n) =>
      spell(counts[n - 1] ?? startOf(n - 1), child(own, "isLgl") ? "" : setting(levelOf(n - 1), "numFmt")),
    );
    return marker && `${marker} `;
  };
}

function spell(count: number, format = ""): string {
  if (format === "none") return "";
  if (format === "decimalZero") return String(count).padStart(2, "0");
  if (!/Letter|Roman/.test(format) || !(count > 0 && count < MAX_SPELLED)) return String(count);
  const letters = String.fromCharCode(97 + ((count - 1) % 26)).repeat(Math.ceil(count / 26));
  const spelled = format.endsWith("Roman") ? roman(count) : letters;
  return format.startsWith("upper") ? spelled.toUpperCase() : spelled;
}

function roman(count: number): string {
  const [sign, value] = ROMAN.find(([, each]) => each <= count) ?? [];
  return value ? sign + roman(count - value) : "";
}
