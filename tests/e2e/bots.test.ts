import { expect, test } from "vitest";
import { App } from "./support/app";
import { calls, shell } from "./support/model";

const REVIEWER = `---
name: reviewer-bot
description: Reviews new commits.
mode: plan
tools: read, shell
---
Review the commits since your last run.
`;

async function grantTestAndPublish(app: App, result: string): Promise<void> {
  await app.model.add(shell("git log --oneline"), { text: result });
  await app.button("Run a test").click();
  await app.submit("Start");
  await app.sees(result);
  await app.button("Publish").click();
  await app.sees("Ready to run");
}

test("a bot is built in conversation, tested, published and scheduled; its result waits in the Inbox", async () => {
  const app = await App.start({
    steps: [calls(["edit_draft", { text: REVIEWER }]), { text: "The draft is ready." }],
  });
  const { page, model } = app;
  await app.open("Bots");
  await app.button("New bot").click();
  await app.field("Name").fill("reviewer-bot");
  await app.field("What should it do?").fill("Review this repository's new commits");
  await app.inspect("bot-new");
  await app.submit("Create");
  await app.shows("The draft is ready.");
  await page.getByRole("region", { name: "Agent file" }).getByText("tools: read, shell").waitFor();
  await app.inspect("bot-builder");

  await app.button("Test and publish").click();
  expect(await app.button("Run a test").isDisabled()).toBe(true);
  await app.inspect("bot-draft");
  await app.button("Grant these rights").click();
  await grantTestAndPublish(app, "One commit, and nothing wrong.");

  await app.button("Schedule it").click();
  await app.button("New routine").click();
  await app.field("Time zone").fill("Mars/Olympus");
  await app.dialog.getByRole("alert").getByText("Mars/Olympus").waitFor();
  await app.field("Time zone").fill("Europe/Berlin");
  await app.field("At").fill("07:30");
  await app.dialog.getByText(/^Next: .*07:30/).waitFor();
  await app.dialog.locator("summary").click();
  await app.dialog.getByText("Keep to this revision").click();
  await app.inspect("routine");
  await app.submit("Save");
  await app.sees(/07:30.* · next/);

  // A time of its own comes while no page is open.
  await page.goto("about:blank");
  await model.add({ text: "No new commit." });
  const [routine] = await app.server.call("trigger/list", {});
  expect(routine?.schedule).toEqual({ rule: "30 7 * * 1-5", zone: "Europe/Berlin" });
  expect(routine?.target).toMatchObject({ revision: expect.any(String) });
  await app.server.call("trigger/fire", { trigger: routine?.id ?? "" });
  await page.goto(app.server.url);
  await app.sidebar.getByRole("link", { name: "Inbox" }).click();
  await page.getByRole("main").getByText("No new commit.").waitFor();
  await app.inspect("inbox-report");
  await app.button("Mark as read").click();
  await app.sees("Nothing waits for you.");

  await app.sidebar.getByRole("link", { name: "Bots" }).click();
  await app.pick("More for reviewer-bot", "History");
  await app.dialog.getByText("Done").waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "reviewer-bot" }).click();
  await app.tab("Runs");
  await app.sees("One commit, and nothing wrong.");
  await app.inspect("bot-runs");
  await page.getByRole("link", { name: "Transcript" }).first().click();
  await app.sees("This is a run of reviewer-bot.");
  await app.shows("No new commit.");
});

test("an edit voids the test, revisions roll back, and a bot comes back from the trash", async () => {
  const app = await App.start();
  const { page } = app;
  await app.open("Bots");
  await app.button("New bot").click();
  await app.field("Start from").selectOption("commit-reviewer");
  await app.submit("Create");
  await app.button("Grant these rights").click();
  await grantTestAndPublish(app, "First test.");

  await app.button("Edit as a file").click();
  await app.field("Agent file").fill("---\nname: commit-reviewer\nmode: wild\n---\nLook.");
  await app.dialog.getByRole("button", { name: "Save" }).click();
  await app.dialog.getByRole("alert").getByText("line 3").waitFor();
  await app.submit("Cancel");
  await app.button("Edit").click();
  await app.inspect("bot-form");
  await app.submit("Save", { Instructions: "Look only for leaked secrets." });
  await app.sees("The published revision keeps running");
  expect(await app.button("Publish").isDisabled()).toBe(true);
  await grantTestAndPublish(app, "Second test.");

  await app.tab("Revisions");
  await app.sees("leaked secrets");
  await app.inspect("bot-revisions");
  await app.button("Roll back to this").click();
  const current = async () =>
    (await app.server.call("bot/get", { bot: "commit-reviewer" })).current;
  const [first] = await app.server.call("bot/revisions", { bot: "commit-reviewer" });
  await expect.poll(current).toBe(first?.id);

  await app.pick("More for commit-reviewer", "Pause");
  await app.button("Resume").waitFor();
  await app.pick("More for commit-reviewer", "Move to the trash");
  await app.sees("This bot is put away.");
  await page.getByRole("main").getByRole("link", { name: "Bots" }).click();
  await page
    .getByRole("region", { name: "Archive and trash" })
    .getByRole("button", { name: "Restore" })
    .click();
  await page.getByRole("region", { name: "Bots" }).getByText("Published").waitFor();
});

test("two bots talk in a group, and can be stopped", async () => {
  const app = await App.start({
    steps: [
      { text: "@writer please note the fix." },
      { text: "It is in the changelog." },
      { text: "Reviewed and noted." },
      { text: "Thinking", held: true },
    ],
  });
  const { page } = app;
  for (const name of ["reviewer-bot", "writer"]) {
    const text = REVIEWER.replace("reviewer-bot", name);
    await app.server.call("bot/publish_file", {
      file: "bot.md",
      text,
      workspace: app.machine.project,
    });
  }
  await app.open("Bots");
  await app.button("New group").click();
  await app.dialog.getByRole("checkbox", { name: "reviewer-bot" }).check();
  await app.dialog.getByRole("checkbox", { name: "writer" }).check();
  await app.submit("Create", { Name: "Release" });

  const field = page.getByRole("textbox", { name: "Message the group" });
  await app.button("@reviewer-bot").click();
  await page.keyboard.type("look at the last commit");
  await field.press("Enter");
  await page
    .getByRole("article", { name: "writer" })
    .getByText("It is in the changelog.")
    .waitFor();
  await app.sees("Reviewed and noted.");

  await field.fill("@writer once more");
  await field.press("Enter");
  await app.sees("writer has the floor");
  await app.inspect("group");
  await app.button("Stop").click();
  await app.sees("writer did not finish.");
  await page.getByRole("main").getByRole("link", { name: "Bots" }).click();
  await page.getByRole("link", { name: "Release" }).waitFor();
  await app.inspect("bots");
});

test("a session starts with a bot as its agent, and is sent a scheduled message", async () => {
  const app = await App.start({ steps: [{ text: "Nothing is new." }, { text: "Still nothing." }] });
  await app.server.call("bot/publish_file", {
    file: "bot.md",
    text: REVIEWER,
    workspace: app.machine.project,
  });
  await app.pick("Default agent", "reviewer-bot");
  await app.send("Look now");
  await app.shows("Nothing is new.");
  expect((await app.model.requests())[0]).toContain("Review the commits since your last run.");

  await app.composer.fill("/schedule Look again");
  await app.composer.press("Enter");
  await app.field("When").selectOption("cron");
  await app.field("Cron rule").fill("0 0 1 1");
  await app.dialog.getByRole("alert").getByText("4 fields").waitFor();
  await app.submit("Save", { "Cron rule": "0 0 1 1 *" });
  await app.open("Bots");
  await app.pick("More for Look now", "Run now");
  await app.page.getByRole("link", { name: "reviewer-bot" }).click();
  await app.tab("Runs");
  await app.sees("Still nothing.");
});

test("what a bot remembers is on its own page", async () => {
  const app = await App.start({
    steps: [
      calls(["remember", { content: "Reviewed up to the first commit." }]),
      { text: "Noted." },
    ],
  });
  const text = REVIEWER.replace("tools: read, shell", "memory: true");
  await app.server.call("bot/publish_file", {
    file: "bot.md",
    text,
    workspace: app.machine.project,
  });
  await app.goTo("bot/reviewer-bot");
  await app.button("Run").click();
  await app.submit("Start");
  await app.sees("Noted.");
  await app.tab("Memory");
  await app.sees("for reviewer-bot alone");
  await app.sees("Reviewed up to the first commit.");
});
