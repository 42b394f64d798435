import { expect, test } from "vitest";
import { button, inWindow, labelled, menuItem, saying } from "./support/faces";
import { CYCLE, editTides, FORMAT, MARGIN, TIDES, tidesWith } from "./support/files";
import { connectedTo, Machine } from "./support/machine";
import { calls, Model, shell } from "./support/model";

test("three worktrees at once: one is merged by hunk, one thrown away; a turn is rewound", async () => {
  const model = await Model.start([]);
  const machine = new Machine(
    { "src/tides.js": TIDES, "docs/ports.md": "Dover\n" },
    connectedTo(model),
  );
  const tiller = await inWindow(machine, [machine.project]);
  const tides = () => machine.read("src/tides.js");
  const go = (title: string) =>
    tiller.click(`${labelled("Sidebar")}//*[self::a or self::button][contains(., "${title}")]`);
  await tiller.click(button("Trust"));

  await tiller.click(button("More"));
  await tiller.click(menuItem("Worktrees"));

  const read = () => calls(["read", { path: "src/tides.js" }]);
  const work = {
    cycle: [read(), calls(editTides(CYCLE), editTides(FORMAT))],
    rewrite: [shell("echo 'A fresh start' > src/tides.js")],
    charts: [shell("echo Charts > docs/charts.md")],
  };
  for (const [name, steps] of Object.entries(work)) {
    await model.add(...steps, { text: `Working on ${name}.`, held: true });
    await go("Worktrees");
    await tiller.click(button("New session in a worktree"));
    await tiller.enter(labelled("Worktree name"), name);
    await tiller.enter(labelled("Message"), `Task: ${name}`);
    await tiller.sees(labelled("Transcript") + saying(`Working on ${name}.`));
  }
  await go("Worktrees");
  await tiller.sees(`(//main${saying("In use")})[3]`);
  expect(machine.git("status", "--short")).toBe("");
  for (const _ of Object.keys(work)) await model.release();
  await tiller.sees(`(${labelled("Sidebar")}${labelled("Done")})[3]`);

  machine.write("src/tides.js", tidesWith(MARGIN));
  await go("Task: cycle");
  await tiller.click(`(${button("Revert this hunk")})[2]`);
  await tiller.sees(saying("Reverted a hunk of tides.js."));
  await tiller.click(button("Keep this hunk"));
  await tiller.click(button("Merge…"));
  await tiller.click(button("Merge"));
  await expect.poll(tides).toBe(tidesWith(CYCLE, MARGIN));

  await go("Worktrees");
  await tiller.click(button("More for rewrite"));
  await tiller.click(menuItem("Remove the worktree"));
  await tiller.click(button("Save and remove"));
  await tiller.sees(saying("Removed rewrite."));
  expect(machine.git("worktree", "list")).not.toContain("rewrite");
  expect(machine.git("log", "--all", "--patch")).toContain("A fresh start");

  machine.write("draft.txt", "Not in git\n");
  await model.add(shell("rm -r docs draft.txt; sed -i 1d src/tides.js"), { text: "Cleaned up." });
  await tiller.click(button("New session"));
  await tiller.enter(labelled("Message"), "Clean up");
  await tiller.sees(labelled("Transcript") + saying("Cleaned up."));
  await tiller.sees(button("Rewind…"));
  expect(machine.read("draft.txt")).toBeUndefined();
  machine.write("src/tides.js", `${tides()}// Mine\n`);
  await tiller.click(button("Rewind…"));
  await tiller.click(button("Rewind"));
  await tiller.sees(labelled("Transcript") + saying("Rewound"));
  expect(tides()).toBe(`${tidesWith(CYCLE, MARGIN)}// Mine\n`);
  expect(machine.read("draft.txt")).toBe("Not in git\n");
  expect(machine.read("docs/ports.md")).toBe("Dover\n");
});
