import { createRequire } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import tailwind from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** The `tiller serve` that `npm run dev` talks to. */
const engine: string = process.env.TILLER_URL ?? "http://127.0.0.1:7420";
const proxy = { target: engine, changeOrigin: true, headers: { origin: engine } };

/** Tests of the real binaries live outside this folder, and borrow its packages. */
function endToEnd(name: string, files: string): TestProjectInlineConfiguration {
  const playwright = dirname(createRequire(import.meta.url).resolve("playwright-core"));
  return {
    resolve: { alias: { "playwright-core": `${playwright}/index.mjs` } },
    test: {
      name,
      dir: here("../tests/e2e"),
      include: [files],
      fileParallelism: false,
      testTimeout: 180_000,
      hookTimeout: 120_000,
      expect: { poll: { timeout: 30_000 } },
    },
  };
}

export default defineConfig({
  plugins: [react(), tailwind()],
  resolve: { alias: { "@": here("src") } },
  build: {
    // The content security policy allows no font from a `data:` URL.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1300,
    reportCompressedSize: false,
    // All that the first screen needs comes in one request.
    rolldownOptions: {
      output: { codeSplitting: { groups: [{ name: "index", tags: ["$initial"] }] } },
    },
  },
  worker: { format: "es" },
  server: {
    fs: { allow: [".", "../icons", "../locales", "../crates"] },
    proxy: { "/api/": proxy, "/signals": { ...proxy, ws: true } },
  },
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          environment: "jsdom",
          testTimeout: 60_000,
          include: ["src/**/*.test.{ts,tsx}"],
        },
      },
      endToEnd("e2e", "**/*.test.ts"),
      endToEnd("bench", "**/*.bench.ts"),
      endToEnd("pictures", "**/*.pictures.ts"),
    ],
  },
});
