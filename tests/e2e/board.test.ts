import type { Locator } from "playwright-core";
import { expect, test } from "vitest";
import { type Answering, hold } from "./support/answering";
import { App } from "./support/app";

function cardIn({ page }: App, column: string, title: string): Locator {
  return page
    .getByRole("region", { name: column, exact: true })
    .getByRole("button", { name: new RegExp(`^${title}`) });
}

async function addCard(app: App, Title: string, Checks: string, needs?: string): Promise<void> {
  await app.button("New card").click();
  if (needs)
    await app.dialog.getByRole("combobox", { name: "Needs" }).selectOption({ label: needs });
  await app.submit("Add", { Title, Checks });
  await cardIn(app, "Requirements", Title).waitFor();
}

async function approve(app: App, title: string): Promise<void> {
  await cardIn(app, "Review", title).click();
  await app.button("Approve").click();
  await app.page.getByRole("link", { name: "Main board" }).click();
  await cardIn(app, "Merged", title).waitFor();
}

/** Runs a command in its first reply, and says so in its second. */
const doing = (replies: number, command: string): ReturnType<Answering> =>
  replies > 0 ? "It is done." : [["shell", { command }]];

test("three cards go through the board side by side, across a crash, and merge once approved", async () => {
  const crash = hold();
  const app = await App.start({
    files: {
      "tide.txt": "low\n",
      "test.sh": "grep -q high tide.txt || { echo 'expected high'; exit 1; }\n",
    },
    async answer({ said, replies }) {
      if (said.includes("Mend the tide")) {
        if (!said.includes("expected high")) return doing(replies, "echo middling > tide.txt");
        await crash.held;
        return doing(replies, "echo high > tide.txt");
      }
      return doing(
        replies,
        said.includes("Draw the chart") ? "cp tide.txt chart.txt" : "echo Dover > ports.txt",
      );
    },
  });
  const { page, machine, server } = app;
  await app.open("Board");
  await app.sees("No cards yet.");
  await addCard(app, "Mend the tide", "sh test.sh");
  await addCard(app, "List the ports", "test -s ports.txt");
  await addCard(app, "Draw the chart", "grep -q high chart.txt", "Mend the tide");
  await app.open("Overview");
  await page.getByRole("link", { name: "Needs another card 1 To do 2" }).click();

  await cardIn(app, "Requirements", "Mend the tide").hover();
  await page.mouse.down();
  const target = await page.getByRole("region", { name: "Implementing" }).boundingBox();
  await page.mouse.move((target?.x ?? 0) + 80, (target?.y ?? 0) + 200, { steps: 8 });
  await page.mouse.up();
  await cardIn(app, "Implementing", "Mend the tide")
    .getByRole("img", { name: "Sent back once" })
    .waitFor();
  await cardIn(app, "Requirements", "Draw the chart").focus();
  await page.keyboard.press("ArrowUp");
  await page.locator(":focus", { hasText: "List the ports" }).waitFor();
  await page.keyboard.press("Shift+ArrowRight");
  await cardIn(app, "Review", "List the ports").and(page.locator(":focus")).waitFor();
  await app.button("Start Draw the chart").click();
  await cardIn(app, "Implementing", "Draw the chart").getByText("Needs another card").waitFor();
  await app.inspect("board");

  await app.sidebar.getByRole("link", { name: "Overview" }).click();
  await page.getByRole("link", { name: "Merge this work?" }).waitFor();
  await app.inspect("overview");
  await app.sidebar.getByRole("link", { name: "Board" }).click();

  await server.kill();
  crash.release();
  await server.start();
  await cardIn(app, "Review", "Mend the tide").click();
  await page.getByRole("region", { name: "Checks" }).getByRole("img", { name: "Passed" }).waitFor();
  await page.getByRole("region", { name: "History" }).getByText("expected high").waitFor();
  await page.getByRole("region", { name: "tide.txt" }).getByText("high").waitFor();
  await page.getByRole("textbox", { name: "Write a comment" }).fill("Looks right.");
  await page.keyboard.press("Enter");
  await page.getByRole("article").getByText("Looks right.").waitFor();
  await page.getByRole("list", { name: "Its columns" }).scrollIntoViewIfNeeded();
  await app.inspect("card");
  expect(machine.read("tide.txt")).toBe("low\n");

  await page.getByRole("link", { name: "Main board" }).click();
  for (const title of ["Mend the tide", "List the ports", "Draw the chart"])
    await approve(app, title);
  expect(["tide.txt", "ports.txt", "chart.txt"].map((path) => machine.read(path))).toEqual([
    "high\n",
    "Dover\n",
    "high\n",
  ]);
  expect(machine.git("status", "--short")).toBe("");
});

test("columns are edited, and a card without a check is blocked until it is waived", async () => {
  const app = await App.start({
    answer: ({ replies }) => doing(replies, "echo Dover > ports.txt"),
  });
  const { page } = app;
  await app.open("Board");
  await app.pick("More for this board", "Edit columns");
  await app.field("Column name").nth(1).fill("Building");
  await app.button("Options of Building").click();
  await app.field("Cards at once").fill("2");
  await app.inspect("columns");
  await app.submit("Save");
  await page.getByRole("region", { name: "Building" }).getByText("2 at once").waitFor();
  const [board] = await app.server.call("board/list", { workspace: app.machine.project });
  expect(board?.columns?.[2]?.on_failure).toBe("Building");

  await addCard(app, "List the ports", "");
  await app.button("Start List the ports").click();
  await cardIn(app, "Testing", "List the ports Blocked").click();
  await app.sees("Done means checked");
  await app.inspect("card-blocked");
  await app.button("Waive…").click();
  await app.submit("Waive", { Reason: "It is only a list" });
  await app.sees("Waived in Testing: It is only a list");
  await app.sidebar.getByRole("link", { name: "Inbox" }).click();
  await page.getByRole("region", { name: "Merge this work?" }).waitFor();
  await app.inspect("inbox-gate");
});

test("a mission's plan is edited, shared and approved, and its milestones run", async () => {
  const milestones = [
    { title: "List the ports", description: "One a line.", checks: ["test -s ports.txt"] },
    { title: "Draw the chart", description: "From the list.", checks: ["test -s chart.txt"] },
  ];
  const app = await App.start({
    answer({ said, replies }) {
      if (said.includes("Split the work into milestones"))
        return JSON.stringify({ text: "First the **list**, then the chart.", milestones });
      return doing(replies, "[ -e ports.txt ] && cp ports.txt chart.txt; echo Dover > ports.txt");
    },
  });
  const { page, machine } = app;
  await app.composer.fill("/mission Chart the coast");
  await app.composer.press("Enter");
  await page.getByRole("region", { name: "Approve this plan?" }).waitFor();
  await app.inspect("mission");
  await app.button("Edit the plan").click();
  await app.dialog
    .getByRole("group", { name: "Milestone 2" })
    .getByLabel("Checks")
    .fill("grep Dover chart.txt");
  await app.inspect("plan");
  await app.submit("Save");
  await app.sees("grep Dover chart.txt");
  await app.button("Approve").click();
  await page
    .getByRole("region", { name: "Merge this work?" })
    .getByRole("button", { name: "Approve" })
    .click();
  await expect.poll(() => machine.read("chart.txt")).toBe("Dover\n");

  await app.button("New session").click();
  await app.command("proposal-share");
  await app.submit("Pack");
  await app.command("proposal-share");
  await app.dialog.getByRole("button", { name: "Pack" }).click();
  await app.sees("plans.tar.gz exists.");
  await app.submit("Replace");
  await app.command("proposal-share");
  await app.tab("Unpack");
  await app.submit("Unpack");
  await cardIn(app, "Approval", "Chart the coast").waitFor();
});

test("a team's lead writes the list, and the person steers a member", async () => {
  const work = hold();
  const app = await App.start({
    async answer({ instructions, said, replies }) {
      if (instructions.includes("You are builder")) {
        await work.held;
        if (!said.includes("Add Calais")) return [["glob", { pattern: "*" }]];
        return said.includes("> ports.txt")
          ? "Listed."
          : [["shell", { command: "echo Calais > ports.txt" }]];
      }
      const card = {
        action: "create",
        title: "List the ports",
        to: "builder",
        checks: ["test -s ports.txt"],
      };
      return replies === 0 ? [["team", card]] : "The list is written.";
    },
  });
  const { page } = app;
  await app.composer.fill("/team Chart the coast");
  await app.composer.press("Enter");
  await app.field("Name").fill("coast");
  await app.inspect("team-new");
  await app.submit("Start");

  const pane = page.getByRole("complementary", { name: "Team" });
  await pane.getByRole("link", { name: "builder List the ports" }).waitFor();
  await pane.getByRole("combobox", { name: "To" }).selectOption("builder");
  await pane.getByRole("textbox").fill("Add Calais");
  await pane.getByRole("textbox").press("Enter");
  await pane.getByText("You to builder").waitFor();
  await app.inspect("team");
  work.release();
  await expect.poll(() => app.machine.read("ports.txt")).toBe("Calais\n");
});

test("a card's page says that its merge takes the place of the person's lines", async () => {
  const app = await App.start({
    files: { "tide.txt": "low\n" },
    answer: ({ replies }) => doing(replies, "echo high > tide.txt"),
  });
  const { machine, server } = app;
  machine.write("tide.txt", "rising\n");
  const card = { workspace: machine.project, title: "Mend the tide", checks: ["true"] };
  const { id } = await server.call("task/create", card);
  await server.call("task/change", { task: id, change: { kind: "move", column: "Implementing" } });
  await app.goTo(`task/${id}`);
  await app.button("Approve").click();
  await app.sees("It clashed with your uncommitted lines in tide.txt.");
  await app.inspect("card-that-clashed");
  expect(machine.read("tide.txt")).toBe("rising\n");
});

test("a card that is approved on another branch waits, and goes there only when asked to", async () => {
  const app = await App.start({
    answer: ({ replies }) => doing(replies, "echo Dover > ports.txt"),
  });
  const { machine, server } = app;
  const card = { workspace: machine.project, title: "List the ports", checks: ["true"] };
  const { id } = await server.call("task/create", card);
  await server.call("task/change", { task: id, change: { kind: "move", column: "Implementing" } });
  await app.goTo(`task/${id}`);
  await app.button("Approve").waitFor();

  machine.git("switch", "--quiet", "--create", "release");
  await app.button("Approve").click();
  await app.sees(/is checked out/);
  await app.button("Merge into release instead").waitFor();
  await app.inspect("card-on-another-branch");
  await app.button("Merge into release instead").click();
  await app.button("Approve").click();
  await app.button("Undo history").waitFor();
  expect(machine.git("log", "--format=%s", "main..release")).toBe("List the ports\n");
});
