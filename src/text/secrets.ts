import { existsSync } from "node:fs";

/** A value to hide wherever it stands, or the places in which to hide one. */
export type Secret = string | RegExp;

export const REDACTED = "[redacted]";

const SECRET_NAME =
  /(?:(?:API|ACCESS|SECRET|PRIVATE|MASTER|SIGNING|ENCRYPTION)[_-]?KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)|_PASS|_PWD|CREDENTIALS?|AUTHORIZATION|COOKIE)$/i;
/** As often a setting, such as SORT_KEY. */
const DOUBTFUL_NAME = /(?:^|_)KEY$/i;
/** Such as SECRET_KEY_BASE or API_KEY_2, but as often a setting, such as TOKEN_URL or SECRET_NAME. */
const QUALIFIED_NAME = /(?:API_?KEY|TOKEN|SECRET|PASSWORD)(?:S$|_)(?!(?:\w*_)?(?:ID|NAME)$)|(?:^|_)PAT$/i;
const GENERATED_VALUE = /^(?=.*\d)(?=.*[a-z])[\w+/=-]{16,}$/i;
const LICENCE_KEY = /^[A-Z\d]{4,6}(?:-[A-Z\d]{4,6}){2,}$/;
/** The forms that issuers give their keys, so that these can be known. */
const SECRET_VALUE =
  /^(?:(?:[sr]k[-_]|gsk_|xai-|hf_|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|npm_|pypi-|whsec_|AIza)(?=\S*\d)[\w-]{20,}|eyJ[\w-]+\.[\w-]+\.[\w-]+)$|-----BEGIN [A-Z ]*PRIVATE KEY/;
const URL_PASSWORD = /^[a-z][\w+.-]*:\/\/[^\s:/@]*:([^\s/]+)@/i;
const FIELD_PASSWORD = /[;\s?&](?:password|pwd|AccountKey|SharedAccessKey)=([^;\s&]+)/i;
/** A shorter value, such as "true" or "unused", would match innocent text. */
const MIN_LENGTH = 8;

/** Letters that could be spoken, in the case that prose has them. Hiding such a value would garble honest text. */
export function isWord(text: string): boolean {
  return /^(?:\p{L}[\p{Ll}\p{Lo}\p{M}]{0,14}|\p{Lu}{1,15})$/u.test(text) && !/[b-df-hj-np-tv-xz]{6}/i.test(text);
}

/** Words and small numbers, as in created_at, orderDate or ~/.ssh/id_rsa. */
function isMadeOfWords(text: string): boolean {
  const parts = text.split(/[^\p{L}\p{M}\p{N}]+|(?<=\p{Ll}{2})(?=\p{Lu}\p{Ll}|ID\b)/u).filter(Boolean);
  return parts.every((part) => /^\d{1,4}$/.test(part) || isWord(part.replace(/\d{1,2}$/, "")));
}

/** A password, or a key in base64, may begin with a slash too. */
function isPath(text: string): boolean {
  if (!/^(?:[~.]*\/|[a-z]:\\)/i.test(text)) return false;
  if (existsSync(text)) return true;
  return !/[!#%&*?^]/.test(text) && (/[^a-z\d+/=]/i.test(text) || isMadeOfWords(text));
}

/** The secrets among named values. Under a `doubtful` name, a value is one unless it reads like a setting. */
export function secretsIn(values: Record<string, string | undefined>, doubtful = DOUBTFUL_NAME): Secret[] {
  const exceptions = process.env.THOUGHTLOOP_NOT_SECRET?.split(/[\s,]+/) ?? [];
  return Object.entries(values).flatMap(([name, given = ""]): Secret[] => {
    if (given.length < MIN_LENGTH || exceptions.includes(name)) return [];
    const value = given.trim().replace(/^(Bearer|Basic) +/i, "");
    if (SECRET_VALUE.test(value)) return [value];
    const password = URL_PASSWORD.exec(value)?.[1];
    if (password) return [isWord(password) ? new RegExp(`(?<=://[^\\s:/@]{0,99}:)${password}(?=@)`, "g") : password];
    const isNamed = SECRET_NAME.test(name);
    const field = FIELD_PASSWORD.exec(value)?.[1];
    if (!isNamed && field && !isWord(field)) return [field];
    const isSuspect = doubtful.test(name) || (QUALIFIED_NAME.test(name) && GENERATED_VALUE.test(value));
    if (!(isNamed || isSuspect) || isPath(value)) return [];
    if (!isNamed) return isMadeOfWords(value) && !LICENCE_KEY.test(value) ? [] : [value];
    return [isWord(value) ? besideName(name, value) : value];
  });
}

function besideName(name: string, word: string): RegExp {
  return new RegExp(`${word}(?<=${name.replace(/\W/g, ".")}[\\\\"']{0,2} ?[=:] ?[\\\\"']{0,2}${word})`, "g");
}

export const environmentSecrets = (): Secret[] => secretsIn(process.env);

/** Replaces each secret, also where JSON or a URL has escaped it. */
export function redactor(secrets: readonly Secret[]): (text: string) => string {
  const forms = secrets
    .filter((secret) => typeof secret === "string")
    .filter((secret) => secret.length >= MIN_LENGTH)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)]);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  const all = [...longestFirst, ...secrets.filter((secret) => typeof secret !== "string")];
  return (text) => all.reduce<string>((rest, secret) => rest.replaceAll(secret, REDACTED), text);
}
