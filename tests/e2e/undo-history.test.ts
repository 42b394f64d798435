import { expect, test } from "vitest";
import { App } from "./support/app";
import { CYCLE, FORMAT, MARGIN, TIDES, tidesWith } from "./support/files";
import { shell } from "./support/model";

const files = { "src/tides.js": TIDES };
const MINE = { ...CYCLE, new: "CYCLE_HOURS = 12.5;" };

test("an overwrite and a revert are undone after a reload, from the undo history", async () => {
  const app = await App.start({ files, steps: [{ text: "Nothing to do." }] });
  const { page, machine, server } = app;
  const tides = () => machine.read("src/tides.js");
  const workspace = machine.project;
  const { folder } = await server.call("worktree/create", { workspace, name: "cycle" });
  machine.write(`${folder}/src/tides.js`, tidesWith(CYCLE));
  machine.write("src/tides.js", tidesWith(MINE, MARGIN));
  machine.write("notes.md", "Spring tides\n");

  await app.open("Worktrees");
  await app.button("Merge…").click();
  await app.dialog.getByRole("heading", { name: /, on / }).waitFor();
  await app.tab("Commit");
  await app.field("Commit message").fill("Use the lunar cycle");
  await app.button("Merge").click();
  await app.tab("Overwrite");
  await app.button("Merge").click();
  await app.sees("It replaced some of your lines.");
  await app.button("Undo").waitFor();
  expect(tides()).toBe(tidesWith(CYCLE, MARGIN));
  expect(machine.git("show", "HEAD:src/tides.js")).toBe(tidesWith(CYCLE));

  await app.button("New session").click();
  await app.send("Look around");
  await app.shows("Nothing to do.");
  await app.command("changes");
  const notes = page.getByRole("region", { name: "notes.md" });
  await notes.getByRole("button", { name: "Revert this file" }).click();
  await expect.poll(() => machine.read("notes.md")).toBeUndefined();
  machine.write("src/tides.js", tidesWith(CYCLE, MARGIN, FORMAT));

  await page.reload();
  await app.button("Undo history").click();
  const entry = (text: string) => app.dialog.getByRole("listitem").filter({ hasText: text });
  const press = (text: string, name: string) =>
    entry(text).getByRole("button", { name, exact: true }).click();
  await app.dialog.getByRole("button", { name: /Merging cycle replaced your lines/ }).click();
  await entry("Merging cycle").getByText("CYCLE_HOURS").first().waitFor();
  await press("notes.md", "Undo");
  await entry("notes.md").getByText("Undone").waitFor();
  expect(machine.read("notes.md")).toBe("Spring tides\n");
  await app.inspect("undo-history");

  await press("Merging cycle", "Undo");
  await expect.poll(tides).toBe(tidesWith(MINE, MARGIN, FORMAT));
  await press("Merging cycle", "Redo");
  await expect.poll(tides).toBe(tidesWith(CYCLE, MARGIN, FORMAT));
});

test("a file that appears while the Commit dialog is open is not ticked", async () => {
  const app = await App.start({
    files,
    steps: [shell("echo Dover > ports.md"), { text: "Added." }, { text: "List the ports" }],
  });
  const { page, machine } = app;
  await app.send("List the ports");
  await app.shows("Added.");
  await app.command("changes");
  await app.button("Commit…").click();
  await expect.poll(() => app.field("Commit message").inputValue()).toBe("List the ports");

  machine.write("diary.md", "Private\n");
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  expect(await page.getByRole("checkbox", { name: /diary.md/ }).isChecked()).toBe(false);
  await app.submit("Commit 1 file");
  expect(machine.git("status", "--short")).toBe("?? diary.md\n");
});
