import { defineConfig } from "vitest/config";

// `npm test` runs the offline project. The others need something installed: see docs/contributing.md.
const project = (name: string, include: string[], testTimeout: number, exclude: string[] = []) => ({
  test: { name, include, exclude: [...exclude, "**/fixtures/**"], testTimeout, hookTimeout: testTimeout },
});

export default defineConfig({
  test: {
    // The default leaves a core idle, which on two cores is half of them.
    maxWorkers: "100%",
    projects: [
      project("offline", ["test/**/*.test.ts"], 60_000, ["**/*.system.test.ts", "**/*.model.test.ts"]),
      project("system", ["test/**/*.system.test.ts"], 300_000),
      project("model", ["test/**/*.model.test.ts"], 900_000),
    ],
  },
});
