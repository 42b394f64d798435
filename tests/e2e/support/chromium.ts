import { mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { installed } from "./processes";

/** How long a test waits for one thing to happen. */
export const PATIENCE_MS = Number(process.env.TILLER_PATIENCE_MS ?? 30_000);

/** Where the picture of a failed test goes. */
export function failurePicture(test: string): string {
  const folder = join(tmpdir(), "tiller-e2e-failures");
  mkdirSync(folder, { recursive: true });
  const path = join(folder, `${test.replace(/\W+/g, "-")}.png`);
  console.error(`The screen is in ${path}`);
  return path;
}

function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath:
      process.env.CHROMIUM ?? installed("chromium", "chromium-browser", "google-chrome"),
    args: [
      "--disable-gpu",
      "--disable-quic",
      // A microphone that beeps.
      "--use-fake-device-for-media-stream",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

// The tests of one file share a browser, each with a profile of its own.
let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** Opens a page for one test, which fails if the page throws or breaks its security policy. */
export async function openPage(url: string, options: BrowserContextOptions = {}): Promise<Page> {
  browser ??= launch();
  const context = await (await browser).newContext({
    viewport: { width: 1360, height: 860 },
    locale: "en-US",
    ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.stack || `${error.name}: ${error.message}`));
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) faults.push(message.text());
  });
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") await page.screenshot({ path: failurePicture(task.name) });
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}
