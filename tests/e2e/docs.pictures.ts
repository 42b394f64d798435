import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { test, vi } from "vitest";
import { hold } from "./support/answering";
import { App } from "./support/app";
import { PATIENCE_MS } from "./support/chromium";
import { setTheme } from "./support/inspect";
import { installed } from "./support/processes";
import { showcase } from "./support/showcase";

async function take(page: Page, name: string): Promise<void> {
  await page.mouse.move(0, 0);
  const path = join(import.meta.dirname, `../../docs/images/${name}.png`);
  const input = await page.screenshot({ animations: "disabled" });
  writeFileSync(path, execFileSync(installed("pngquant"), ["--nofs", "--strip", "-"], { input }));
}

test("takes the pictures of a session", async () => {
  const { page } = await showcase();
  for (const theme of ["light", "dark"] as const) {
    await setTheme(page, theme);
    await take(page, `session-${theme}`);
  }
});

test("takes the picture of the board", async () => {
  const app = await App.start({
    browser: { viewport: { width: 1440, height: 520 }, deviceScaleFactor: 1.5 },
    async answer({ said, replies }) {
      if (/rate limits|came back/.test(said)) await hold().held;
      return replies > 0
        ? "It is done."
        : [["shell", { command: 'date > "$(basename "$PWD").txt"' }]];
    },
  });
  const { page, server, machine } = app;
  const waiting = () =>
    server
      .call("inbox/list", {})
      .then((all) => all.filter(({ request }) => request.kind === "gate"));
  async function add(
    title: string,
    checks: string[],
    start = true,
    needs: string[] = [],
  ): Promise<string> {
    const { id } = await server.call("task/create", {
      workspace: machine.project,
      title,
      checks,
      needs,
    });
    if (start)
      await server.call("task/change", {
        task: id,
        change: { kind: "move", column: "Implementing" },
      });
    return id;
  }
  const passing = ["ls *.txt", "test -f README.md"];
  await app.open("Board");
  for (const title of ["Share one token refresh", "Drop the old config format"]) {
    await add(title, passing);
    const [gate] = await vi.waitUntil(async () => (await waiting()).length > 0 && waiting(), {
      timeout: PATIENCE_MS,
    });
    await server.call("inbox/answer", { item: gate?.id ?? "", answer: { kind: "allow" } });
    await page.getByRole("region", { name: "Merged" }).getByText(title).waitFor();
  }
  for (const { id: item } of await server.call("inbox/list", {}))
    await server.call("inbox/answer", { item, answer: { kind: "acknowledged" } });
  const limits = await add("Add rate limits to the API", passing);
  await add("Show the limits in the dashboard", passing, true, [limits]);
  await add("Page the audit export", ["false"]);
  await add("Retry failed webhooks", passing);
  await add("Translate the error pages", passing, false);
  await add("Upgrade the database driver", passing, false);
  await page.getByRole("img", { name: "Sent back once" }).waitFor();
  await page.getByRole("region", { name: "Review" }).getByText("Needs you").waitFor();
  await page.reload();
  await app.sees("Needs you");
  await take(page, "board");
});
