// Browsers refuse storage in private windows and sandboxed previews; values then last as long as the page.
const fallback = new Map<string, string>();

export function recall(key: string): string | undefined {
  try {
    return localStorage.getItem(`thoughtloop-${key}`) ?? fallback.get(key);
  } catch {
    return fallback.get(key);
  }
}

export function remember(key: string, value: string): void {
  try {
    localStorage.setItem(`thoughtloop-${key}`, value);
  } catch {
    fallback.set(key, value);
  }
}
