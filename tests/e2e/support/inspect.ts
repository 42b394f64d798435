import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { AxeResults } from "axe-core";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { PATIENCE_MS } from "./chromium";

declare const axe: { run(options: object): Promise<AxeResults> } | undefined;

const AXE = join(import.meta.dirname, "../../../ui/node_modules/axe-core/axe.min.js");

export async function setTheme(page: Page, colorScheme: "light" | "dark"): Promise<void> {
  await page.emulateMedia({ colorScheme });
  await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
}

async function seriousFaults(page: Page): Promise<string[]> {
  if (await page.evaluate(() => typeof axe === "undefined"))
    await page.evaluate(readFileSync(AXE, "utf8"));
  return page.evaluate(async () => {
    // What is fading in has not its colours yet.
    for (const animation of document.getAnimations())
      if (animation.effect?.getComputedTiming().endTime !== Infinity) animation.finish();
    const { violations = [] } = (await axe?.run({ resultTypes: ["violations"] })) ?? {};
    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map((it) => `${id}: ${it.html} ${it.failureSummary}`));
  });
}

async function takePictures(page: Page, start: string): Promise<void> {
  const size = page.viewportSize();
  const take = (name: string) =>
    page.screenshot({ path: `${start}-${name}.png`, animations: "disabled" });
  await take("light");
  await setTheme(page, "dark");
  await take("dark");
  await page.setViewportSize({ width: 390, height: 860 });
  await page.waitForTimeout(200);
  await take("narrow");
  if (size) await page.setViewportSize(size);
  await setTheme(page, "light");
}

/**
 * Fails if axe-core finds a serious fault in what is on screen. With `TILLER_PICTURES_DIR`, it leaves
 * pictures there too: light, dark and narrow.
 */
export async function inspect(page: Page, name: string): Promise<void> {
  const folder = process.env.TILLER_PICTURES_DIR;
  if (folder) await takePictures(page, join(folder, name));
  // A page that is still filling in may be looked at halfway, so a fault counts once it lasts.
  await expect.poll(() => seriousFaults(page), { message: name, timeout: PATIENCE_MS }).toEqual([]);
}
