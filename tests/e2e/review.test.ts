import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { App } from "./support/app";
import { CYCLE, editTides, FORMAT, MARGIN, TIDES, tidesWith } from "./support/files";
import { calls, Model, shell } from "./support/model";

const files = { "src/tides.js": TIDES, "docs/ports.md": "# Ports\n\nDover and Calais.\n" };
const read = () => calls(["read", { path: "src/tides.js" }]);
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("changes are reviewed by hunk, commented on and committed", async () => {
  const app = await App.start({
    files,
    settings: `editor = "sh -c 'echo $0 > $HOME/opened' {file}:{line}"`,
    steps: [
      read(),
      calls(editTides(CYCLE), editTides(MARGIN), editTides(FORMAT)),
      shell(`mv docs/ports.md docs/harbors.md; echo ${PIXEL} | base64 -d > chart.png`),
      { text: "The tides are mended." },
      { text: "I will name the margin." },
      { text: "Use the lunar cycle" },
    ],
  });
  const { page, machine, model } = app;
  await app.send("Mend the tide tables");
  await app.shows("The tides are mended.");
  await app.button("Review").click();
  await app.button("Turn 1").waitFor();
  await page.getByText("Renamed from docs/ports.md").waitFor();
  await page.getByRole("img", { name: "After" }).waitFor();

  const tides = page.getByRole("region", { name: "src/tides.js" });
  const revertLast = () => tides.getByRole("button", { name: "Revert this hunk" }).nth(2).click();
  await revertLast();
  await expect.poll(() => machine.read("src/tides.js")).toBe(tidesWith(CYCLE, MARGIN));
  await app.button("Undo").click();
  await expect.poll(() => machine.read("src/tides.js")).toBe(tidesWith(CYCLE, MARGIN, FORMAT));
  await tides.getByRole("button", { name: "Keep this hunk" }).first().click();
  await tides.getByText("Kept").waitFor();
  await app.button("Open line 15 in your editor").click();
  await expect.poll(() => machine.read(`${machine.home}/opened`)).toContain("src/tides.js:15");

  await app.button("Show side by side").click();
  for (const [line, text] of [
    [15, "Name this margin"],
    [26, "One decimal is enough"],
  ] as const) {
    await tides
      .getByRole("button", { name: `Comment on line ${line}` })
      .last()
      .click();
    await page.getByRole("textbox", { name: "Comment" }).fill(text);
    await app.button("Add comment").click();
  }
  await app.button("Send to the agent").click();
  await app.shows("I will name the margin.");
  expect((await model.requests()).at(-1)).toMatch(
    /src\/tides.js:15.*Name this margin.*src\/tides.js:26.*One decimal/,
  );

  machine.write(".git/hooks/pre-commit", "#!/bin/sh\necho 'The tests are red'\nexit 1\n");
  chmodSync(`${machine.project}/.git/hooks/pre-commit`, 0o755);
  await app.button("Commit…").click();
  await expect
    .poll(() => page.getByLabel("Commit message").inputValue())
    .toBe("Use the lunar cycle");
  await page.getByRole("checkbox", { name: /chart.png/ }).uncheck();
  await app.button("Commit 2 files").click();
  await page.getByRole("dialog").getByText("The tests are red").waitFor();
  machine.write(".git/hooks/pre-commit", "#!/bin/sh\n");
  await app.button("Commit 2 files").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(machine.git("log", "-1", "--format=%an: %s")).toBe("Test: Use the lunar cycle\n");
  expect(machine.git("status", "--short")).toBe("?? chart.png\n");
});

test("a rewind asks about a conflict, takes the conversation back, and can be undone", async () => {
  const app = await App.start({
    files,
    steps: [read(), calls(editTides(CYCLE)), shell("rm docs/ports.md"), { text: "All tidy." }],
  });
  const { page, machine } = app;
  await app.send("Tidy up");
  await app.shows("All tidy.");
  await app.button("Rewind…").waitFor();
  const mine = tidesWith({ ...CYCLE, new: "CYCLE_HOURS = 12.4206;" });
  machine.write("src/tides.js", mine);

  await app.button("Rewind…").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("radio", { name: "Both" }).click();
  await dialog.getByText("The same lines were changed on both sides.").waitFor();
  expect(await app.button("Rewind").isDisabled()).toBe(true);
  await dialog.getByRole("button", { name: /ports.md/ }).click();
  await dialog.getByText("Dover and Calais.").waitFor();
  await dialog.getByRole("radio", { name: "Leave as it is" }).click();
  await app.button("Rewind").click();
  await app.shows("Rewound the conversation to here, and 1 file");
  expect(machine.read("docs/ports.md")).toBe(files["docs/ports.md"]);
  expect(machine.read("src/tides.js")).toBe(mine);
  expect(await app.composer.inputValue()).toBe("Tidy up");

  await app.button("Undo").click();
  await app.shows("All tidy.");
  expect(machine.read("docs/ports.md")).toBeUndefined();
});

test("of two attempts one is merged, after its agent has resolved a conflict", async () => {
  const rival = await Model.start([
    read(),
    calls(editTides(FORMAT)),
    { text: "I rounded the heights." },
  ]);
  const app = await App.start({
    files,
    settings: `[providers.rival]\nprotocol = "chat"\nbase_url = "${rival.url}"\n`,
    steps: [read(), calls(editTides(CYCLE)), { text: "The cycle was too short." }],
  });
  const { page, machine, model } = app;
  await app.composer.fill("Mend the tide tables");
  await app.button("Try several ways").click();
  await page
    .getByRole("dialog")
    .getByRole("button", { name: /^Model:/ })
    .last()
    .click();
  await page.getByRole("group", { name: "rival" }).getByRole("option").click();
  await app.button("Start 2 attempts").click();

  const attempt = (text: string) =>
    page.getByRole("region", { name: /^try-/ }).filter({ hasText: text });
  await attempt("I rounded the heights.").getByText("toFixed").waitFor();
  await attempt("The cycle was too short.").getByText("330").waitFor();
  await attempt("I rounded").getByRole("button", { name: "Discard this attempt" }).click();
  await app.button("Save and remove").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await expect.poll(() => app.button("Merge…").count()).toBe(1);

  const mine = tidesWith({ ...CYCLE, new: "CYCLE_HOURS = 12.5;" });
  const agreed = tidesWith({ ...CYCLE, new: "CYCLE_HOURS = 12.46;" });
  machine.write("src/tides.js", mine);
  await app.button("Merge…").click();
  await app.button("Merge").click();
  await model.add(read(), calls(["write", { path: "src/tides.js", content: agreed }]), {
    text: "Resolved.",
  });
  await app.button("Hand to the agent").click();
  await app.shows("Resolved.");
  expect(machine.read("src/tides.js")).toBe(mine);
  await app.button("Merge…").click();
  await app.button("Merge").click();
  await expect.poll(() => machine.read("src/tides.js")).toBe(agreed);
});

test("the terminal is the person's own, and shows background commands too", async () => {
  const app = await App.start({
    steps: [
      shell("echo Listening for ships; sleep 600", { background: true }),
      { text: "It runs." },
    ],
  });
  const { page, machine } = app;
  await app.send("Start the watch");
  await app.shows("It runs.");
  await page.getByRole("tab", { name: "Terminal" }).click();
  const panel = page.getByRole("tabpanel");
  await panel.locator(".xterm").click();
  await page.keyboard.type("test -t 0 && echo tide-$((6 * 7)) | tee typed.txt\n");
  await panel.getByText("tide-42").waitFor();
  await expect.poll(() => machine.read("typed.txt")).toBe("tide-42\n");

  await panel.getByRole("button", { name: /Listening for ships/ }).click();
  await panel.getByRole("button", { name: "Stop this command" }).click();
  await panel.getByText(/It was stopped|It ended/).waitFor();
  await app.button("Your shell").click();
  await panel.getByText("tide-42").waitFor();
  await panel.locator(".xterm").click();
  await page.keyboard.type("exit\n");
  await app.button("Start again").click();
  await panel.getByText("The shell has ended.").waitFor({ state: "detached" });
  expect(await panel.innerText()).not.toContain("tide-42");
});
