import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { App } from "./support/app";
import { shell } from "./support/model";
import { binary, Program } from "./support/processes";

test("sessions are renamed, pinned, reordered, archived, deleted and found again", async () => {
  const app = await App.start({ steps: [{ text: "Done.", forever: true }] });
  const { page, sidebar } = app;
  const row = (title: string) => sidebar.getByTitle(title, { exact: true });
  const order = () =>
    sidebar
      .locator("li [title]")
      .evaluateAll((rows) => rows.map((each) => each.getAttribute("title")));
  async function choose(title: string, item: string): Promise<void> {
    await row(title).click({ button: "right" });
    await page.getByRole("menuitem", { name: item, exact: true }).click();
  }
  for (const task of ["One", "Two", "Three"]) await app.startSession(task);
  await expect.poll(order).toEqual(["Three", "Two", "One"]);

  await choose("Two", "Rename");
  await page.getByLabel("Title").fill("Deux");
  await page.keyboard.press("Enter");
  await choose("Deux", "Move up");
  await expect.poll(order).toEqual(["Deux", "Three", "One"]);

  await row("One").dragTo(row("Deux"), { steps: 8 });
  await expect.poll(order).toEqual(["One", "Deux", "Three"]);
  await choose("Three", "Pin");
  await expect.poll(order).toEqual(["Three", "One", "Deux"]);
  await choose("One", "Archive");
  await choose("Deux", "Delete");
  await expect.poll(order).toEqual(["Three"]);
  await page.reload();
  await expect.poll(order).toEqual(["Three"]);

  await page.keyboard.press("Control+k");
  await page.keyboard.type("One");
  await page.getByRole("option", { name: "harbor, archived" }).click();
  await app.button("Restore").click();
  await app.goTo("archive");
  await page.getByRole("radio", { name: "Deleted" }).click();
  await page
    .getByRole("listitem")
    .filter({ hasText: "Deux" })
    .getByRole("button", { name: "Restore" })
    .click();
  await expect.poll(order).toEqual(["Three", "One", "Deux"]);
});

test("sessions run at once, and one that ends out of sight says so", async () => {
  const app = await App.start({ steps: [{ text: "Slowly.", held: true }, { text: "Quickly." }] });
  await app.send("Slow task");
  await app.shows("Slowly.");
  await app.startSession("Quick task");
  await app.shows("Quickly.");
  await app.sidebar.getByRole("button", { name: "Working Slow task" }).waitFor();

  await app.model.release();
  await app.page
    .getByRole("listitem")
    .filter({ hasText: "Slow task: Done" })
    .getByRole("button", { name: "Open" })
    .click();
  await app.shows("Slowly.");
});

test("a turn that another process runs is followed live, and answered from the page", async () => {
  const app = await App.start({
    steps: [{ text: "From afar.", held: true, ...shell("touch a.txt") }, { text: "Touched." }],
  });
  const { env, project } = app.machine;
  const task = ["run", "--task", "Touch it", "--mode", "ask", "--on-ask", "wait"];
  new Program(binary("tiller"), task, { env, cwd: project, stdio: "ignore" });
  await app.sidebar.getByRole("button", { name: "Working Touch it" }).click();
  await app.shows("Working");
  await app.model.release();
  await app.shows("From afar.");
  await app.button("Allow once").click();
  await app.shows("Touched.");
  expect(app.machine.read("a.txt")).toBe("");
});

test("the system is told when a session needs the person and the page has no focus", async () => {
  const app = await App.start({ settings: 'mode = "ask"', steps: [shell("touch a.txt")] });
  await app.page.evaluate(`
    window.notified = [];
    document.hasFocus = () => false;
    window.Notification = class {
      static permission = "granted";
      static requestPermission = async () => "granted";
      constructor(title, { body }) { notified.push(title + " | " + body); }
    }`);
  await app.send("Touch it");
  await expect
    .poll(() => app.page.evaluate("notified"))
    .toEqual([expect.stringMatching(/^Touch it \| Run .* touch a.txt$/)]);
  expect(await app.page.title()).toBe("(1) Tiller");
});

test("a moved workspace is shown as such, and its sessions still open", async () => {
  const app = await App.start({ steps: [{ text: "Still here." }] });
  await app.send("Hello");
  await app.sidebar.getByRole("img", { name: "Done" }).waitFor();
  renameSync(app.machine.project, `${app.machine.project}-moved`);
  await app.page.reload();
  await app.sidebar.getByText("Missing").waitFor();
  await app.page.getByText("was moved or deleted. Put it back").waitFor();
  await app.shows("Still here.");
});

test("a background command shows its output, and can be stopped", async () => {
  const app = await App.start({
    settings: 'mode = "full"',
    steps: [
      shell("echo $((6 * 7)) ready; sleep 600", { background: true }),
      { text: "Started.", forever: true },
    ],
  });
  await app.send("Start it");
  await app.button("1 job").click();
  await app.page.getByRole("list", { name: "Jobs" }).getByText("42 ready").waitFor();
  await app.button("Stop the job").click();
  await expect
    .poll(() => app.server.call("job/list", { session: app.session() }))
    .toMatchObject([{ running: false }]);
});

test("the middle of a long output can be found, and a job's crash is shown", async () => {
  const app = await App.start({
    settings: 'mode = "full"',
    steps: [
      shell("until test -e go; do sleep .02; done; exit 9", { background: true }),
      shell("seq 20000; echo FAIL $((6 * 7)); seq 20000; exit 1"),
      { text: "It failed.", forever: true },
    ],
  });
  await app.send("Test it");
  await app.button("Show the whole output").click();
  const dialog = app.page.getByRole("dialog", { name: "The whole output" });
  await dialog.getByRole("button", { name: "Next" }).click();
  await dialog.getByText("Lines 501 to 1000 of 40002").waitFor();
  await dialog.getByRole("searchbox").fill("fail");
  await dialog.getByRole("button", { name: "20001" }).click();
  await dialog.getByText("Lines 19996 to ").waitFor();
  await dialog.getByText("FAIL 42").waitFor();
  await app.page.keyboard.press("Escape");

  await app.shows("It failed.");
  writeFileSync(join(app.machine.project, "go"), "");
  await app.button("Jobs").waitFor();
  await app.send("And the job?");
  await app.page.getByText("Job 1 ended with status 9:").waitFor();
});
