import { defineConfig } from "vite";

// One script and one style sheet, which src/doors/http/page.ts puts inline: the served page and an export are the same file.
export default defineConfig({
  logLevel: "warn",
  build: {
    outDir: "../dist/viewer",
    emptyOutDir: true,
    lib: { entry: "main.tsx", formats: ["iife"], name: "viewer", fileName: () => "page.js", cssFileName: "page" },
  },
});
