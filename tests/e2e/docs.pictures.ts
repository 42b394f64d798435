import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { installed } from "./support/processes";
import { showcase } from "./support/showcase";

test("takes the pictures in docs/images", async () => {
  const { page } = await showcase();
  await page.mouse.move(0, 0);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    const path = join(import.meta.dirname, `../../docs/images/session-${colorScheme}.png`);
    const input = await page.screenshot({ animations: "disabled" });
    writeFileSync(path, execFileSync(installed("pngquant"), ["--nofs", "--strip", "-"], { input }));
  }
});
