// A call that is shown and a call that is made look alike. Only the words around them tell the two apart.

const NEAR_CHARS = 300;
const SENTENCE_END = /(?<!e\.g)[.!?]\s|[。\n]\s*(?=\S)/;
const EXAMPLE =
  /\b(?:(?:an|for|this|following|only) (?:\w+ )?example|for instance|e\.g|such as|looks? (?:something )?like|hypothetical\w*|syntax:|illustrat\w+|(?:not|never|without) (?:\w+ )?(?:run|runn|call|execut)\w*|beispiel|exempl[eo]|ejemplo|esempio)|^\W*(?:example|sample)\b|пример|例如|示例|比如|例えば/i;
/** These present a call only in the sentence that leads into it. */
const SUPPOSING =
  /\b(?:would|(?:you|one) (?:could|can|might)|show you)\b|\b(?:says|said|reads|contains|wrote|writes|quote[sd]?)(?: \w+){0,3}\W*$/i;
const INTENT =
  /\b(?:let me|let['’]s|I(?:['’]ll| will| need| must| should| have to|(?:['’]m| am) going to))\b(?! (?:not|never|show))|^(?:now )?(?:call|check|look|search|fetch|runn)ing\b|让我|我来|我将|我需要/i;
/** The opening of a call's own markup, which stands between it and the words. */
const WRAPPERS = /(?:\s{0,8}<[^<>\n]{1,40}>){1,4}\s{0,8}$|\n\w{1,40}\[?$/;
const QUOTING = /^ {0,3}>(?!>)|["'“‘«「]$/;

export interface LeadIn {
  /** The call is quoted, or presented as an example. */
  shows: boolean;
  /** The model says that it is about to act. */
  announces: boolean;
  /** The call is part of a sentence, or follows a colon. */
  runsOn: boolean;
}

/** What the text says of the call between `start` and `end`. */
export function leadInOf(text: string, start: number, end: number): LeadIn {
  const before = text.slice(Math.max(0, start - NEAR_CHARS), start);
  const after = text.slice(end, end + NEAR_CHARS);
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const lead = before.replace(WRAPPERS, "").trim().split(SENTENCE_END).at(-1) ?? "";
  const [sequel = ""] = after.trim().split(SENTENCE_END);
  const leadsIn = /[:：]\**$/.test(lead) || /[\p{L},] ?$/u.test(line);
  // A thought may mention examples. That makes the call an example only if the sentence leads into it.
  const isOnlyMentioned = !leadsIn && /thought\W{0,2}[:：]/i.test(before);
  const isQuoted = QUOTING.test(line) || line.replaceAll("```", "").split("`").length % 2 === 0;
  const isExample = (EXAMPLE.test(lead) && !isOnlyMentioned) || (leadsIn && SUPPOSING.test(lead));
  return {
    shows: isQuoted || isExample || (!/^\W*(?:Observation|tool_|Thought)/.test(sequel) && EXAMPLE.test(sequel)),
    announces: INTENT.test(lead),
    runsOn: leadsIn || /^[ ,]+\p{Ll}/u.test(after),
  };
}
