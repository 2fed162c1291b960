const SECRET_NAME = /(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$|^PGPASSWORD$/i;
/** A shorter value, such as "true" or "unused", would match innocent text. */
const MIN_LENGTH = 8;

/** The values of environment variables that are named like secrets, and the passwords in those that hold URLs. */
export function environmentSecrets(): string[] {
  return Object.entries(process.env).flatMap(([name, value = ""]) => {
    const password = /^[a-z][\w+.-]*:\/\/[^\s:/@]*:([^\s/]+)@/i.exec(value)?.[1];
    if (password) return [password];
    return SECRET_NAME.test(name) && !value.startsWith("/") ? [value] : [];
  });
}

/** Replaces each secret, also where JSON or a URL has escaped it. */
export function redactor(secrets: readonly string[]): (text: string) => string {
  const forms = secrets
    .filter((secret) => secret.length >= MIN_LENGTH)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)]);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}
