import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { App } from "./support/app";
import { calls, shell } from "./support/model";

test("Plan stays chosen over another folder, another page and a reload", async () => {
  const app = await App.start({
    steps: [calls(["write", { path: "made.txt", content: "x" }]), { text: "I could not." }],
  });
  const { machine, page, server } = app;
  const workspace = `${machine.home}/code/pier`;
  machine.write(`${workspace}/README.md`, "Pier\n");
  await server.call("workspace/open", { workspace });
  await server.call("workspace/trust", { workspace, trusted: true });

  await app.pick("Mode: Auto", "Plan");
  await app.button("Worktree").click();
  await app.pick("harbor", "pier");
  await page.getByRole("heading", { name: /pier/ }).waitFor();
  await app.button("Mode: Plan").waitFor();
  await app.goTo("settings/general");
  await page.goBack();
  await page.reload();
  await app.button("Mode: Plan").waitFor();
  await page.getByRole("button", { name: "Worktree", pressed: true }).click();

  await app.send("Write it");
  await app.shows("I could not.");
  expect((await app.model.requests()).at(-1)).toContain("Plan mode changes no file");
  await app.button("New session").click();
  await app.button("Mode: Auto").waitFor();
});

test("a budget with a decimal comma is refused, and nothing is saved", async () => {
  const app = await App.start();
  await app.goTo("settings/limits");
  const budget = app.page.locator('input[inputmode="decimal"]').first();
  await budget.fill("0,500");
  await budget.press("Enter");
  await app.sees("“0,500” is ambiguous. Write 0.5 or 500.");
  await app.inspect("ambiguous-budget");
  expect(app.machine.read(app.machine.settings)).not.toContain("usd");
  await budget.fill("0.5");
  await budget.press("Enter");
  await expect.poll(() => app.machine.read(app.machine.settings)).toContain("usd = 0.5");
});

test("a command's folder is shown, and a download names what the bundle leaves out", async () => {
  const app = await App.start({
    settings: 'mode = "ask"',
    files: { "web/index.html": "" },
    steps: [shell("touch page.js .env", { workdir: "web" }), { text: "Made." }],
  });
  await app.send("Make the page");
  await app.sees("In the folder");
  await app.inspect("approval-workdir");
  await app.button("Allow once").click();
  await app.shows("Made.");
  await app.shows("web › touch page.js .env");

  await app.command("export");
  await app.inspect("export");
  const downloading = app.page.waitForEvent("download");
  await app.button("Download").click();
  const download = await downloading;
  expect(download.suggestedFilename()).toBe(`${app.session()}.tiller`);
  expect(readFileSync(await download.path(), "utf8")).toContain('"path":"web/page.js"');
  await app.sees("The bundle leaves out the changes to web/.env.");
  await app.inspect("exported");
});

test("a broken file of hooks blocks a call, and the session says why", async () => {
  const app = await App.start({ steps: [shell("touch made"), { text: "Blocked." }] });
  app.machine.write(
    `${app.machine.home}/tiller/hooks.json`,
    '{"hooks": {"pre_tool_use": "true",}}',
  );
  await app.send("Make it");
  await app.shows("Blocked.");
  await app.shows(/Every call is blocked.*trailing comma/);
  await app.inspect("blocked-by-hooks");
  expect((await app.model.requests()).at(-1)).toContain("Denied. Every call is blocked");
});
