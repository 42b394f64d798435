import { join } from "node:path";
import { test } from "vitest";
import { showcase } from "./support/showcase";

test("takes the pictures in docs/images", async () => {
  const { page } = await showcase();
  await page.mouse.move(0, 0);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    const path = join(import.meta.dirname, `../../docs/images/session-${colorScheme}.png`);
    await page.screenshot({ path, animations: "disabled" });
  }
});
