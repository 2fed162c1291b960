/** Whether `name` is `pattern`, in which a `*` stands for anything. */
export function matchesName(name: string, pattern: string): boolean {
  return new RegExp(`^${pattern.replace(/[^\w\s*]/g, "\\$&").replace(/\*+/g, ".*")}$`).test(name);
}
