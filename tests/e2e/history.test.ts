import { expect, test } from "vitest";
import { App } from "./support/app";
import { CYCLE, editTides, TIDES, tidesWith } from "./support/files";
import { calls, shell } from "./support/model";

const files = { "src/tides.js": TIDES };

test("editing, regenerating and forking keep every line of the conversation", async () => {
  const app = await App.start({
    files,
    steps: ["At noon.", "At six.", "At dusk.", "Near sunset.", "In the fork."].map((text) => ({
      text,
    })),
  });
  const { page, transcript, model } = app;
  await app.send("When is high water?");
  await app.shows("At noon.");
  await app.send("And low water?", "Alt+Enter");
  await app.shows("At six.");

  const message = transcript.getByRole("article").filter({ hasText: "And low water?" });
  await message.getByRole("button", { name: "Edit and resend" }).click();
  await page.getByLabel("Edited message").fill("And the next ebb?");
  await app.button("Resend").click();
  await app.shows("At dusk.");
  expect((await model.requests()).at(-1)).not.toContain("low water");
  await expect.poll(() => app.button("Regenerate").count()).toBe(2);
  await app.button("Regenerate").last().click();
  await app.shows("Near sunset.");
  expect(await transcript.innerText()).not.toMatch(/At six|At dusk/);

  await app.command("tree");
  await page
    .getByRole("dialog")
    .getByRole("button", { name: /And low water/ })
    .click();
  await app.shows("At six.");

  const original = app.session();
  await message.getByRole("button", { name: "Fork at this message" }).click();
  await page.getByRole("menuitem", { name: /^Fork into a worktree/ }).click();
  await app.shows("Forked here from another session");
  expect(await app.composer.inputValue()).toBe("And low water?");
  await page.getByRole("button", { name: /^Worktree / }).waitFor();
  await app.composer.press("Enter");
  await app.shows("In the fork.");
  await app.button("Open the original").click();
  await app.shows("At six.");
  expect(app.session()).toBe(original);
});

test("the trajectory shows each request as sent, and a bundle moves the session", async () => {
  const app = await App.start({
    files,
    steps: [
      calls(["read", { path: "src/tides.js" }]),
      calls(editTides(CYCLE)),
      { text: "The cycle is right now.", usage: [1234, 56] },
    ],
    browser: { permissions: ["clipboard-read", "clipboard-write"] },
  });
  const { page, model, machine } = app;
  await app.send("The tides drift by an hour a day");
  await app.shows("The cycle is right now.");

  await page.getByRole("tab", { name: "Trajectory" }).click();
  const inspector = page.getByRole("region", { name: "Inspector" });
  const view = (name: string) => inspector.getByRole("radio", { name }).click();
  await app.button("Zoom in").click();
  await page.getByLabel("Move along the timeline").waitFor();
  await page.getByLabel("Search the events").fill("cycle is right");
  await page.getByRole("option", { name: /Step 3/ }).click();
  await inspector.getByText("1,234").waitFor();
  await page.getByLabel("Search the events").fill("");
  await view("Request");
  await inspector.getByText("Rebuilt byte for byte").waitFor();
  await app.button("Copy as sent").click();
  await page.getByText("The request is on the clipboard.").first().waitFor();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  expect(JSON.parse(copied)).toEqual(JSON.parse((await model.requests())[2] ?? ""));
  await view("Context");
  await inspector.getByRole("button", { name: /^\+ Result/ }).click();
  await view("Tool schema");
  await inspector.getByText('"edit"').first().waitFor();

  const bundle = `${machine.home}/tides.tiller`;
  await app.command("export");
  const download = page.waitForEvent("download");
  await app.button("Download").click();
  await (await download).saveAs(bundle);
  await app.button("Done").click();

  await app.command("export");
  await app.tab("Trajectory");
  const trajectory = page.waitForEvent("download");
  await app.button("Download").click();
  expect((await trajectory).suggestedFilename()).toBe(`${app.session()}.json`);
  const saved = JSON.parse(machine.read(await (await trajectory).path()) ?? "");
  expect(saved).toMatchObject({ schema_version: "ATIF-v1.7", session_id: app.session() });
  await app.button("Done").click();

  const other = await App.start({ files, steps: [{ text: "Going on here." }] });
  const cut = `${other.machine.home}/cut.tiller`;
  other.machine.write(cut, "not a bundle");
  await other.button("New session in harbor").hover();
  await other.button("More for harbor").click();
  await other.page.getByRole("menuitem", { name: "Import a session…" }).click();
  await other.page.getByLabel("Path of the bundle").fill(cut);
  await other.button("Import").click();
  await other.page
    .getByRole("alert")
    .getByText(/bundle/)
    .waitFor();
  await other.page.getByLabel("Path of the bundle").fill(bundle);
  await other.button("Import").click();
  await other.shows("The cycle is right now.");
  expect(other.machine.read("src/tides.js")).toBe(tidesWith(CYCLE));
  await other.send("Go on");
  await other.shows("Going on here.");
  expect((await other.model.requests())[0]).toContain("The tides drift");
});

test("after a crash in a command, the page offers to go on, and runs nothing twice", async () => {
  const app = await App.start({
    steps: [shell("echo once >> marks.txt; sleep 600"), { text: "Finished after all." }],
  });
  const { page, machine, server } = app;
  await app.send("Mark the chart");
  await expect.poll(() => machine.read("marks.txt")).toBe("once\n");
  await app.goTo("usage");
  await server.kill();
  await server.start();

  const offer = page.getByRole("status").filter({ hasText: "Tiller ended before" });
  await offer.getByRole("link", { name: "Mark the chart" }).click();
  await app.transcript.getByRole("button", { name: "Continue" }).click();
  await app.shows("Finished after all.");
  await app.shows("outcome unknown");
  await offer.waitFor({ state: "detached" });
  expect(machine.read("marks.txt")).toBe("once\n");
});
