import { expect, test } from "vitest";
import { hold } from "./support/answering";
import { App } from "./support/app";

test("subagents show as a live tree, ask in their own name, and leave receipts", async () => {
  const research = hold();
  const app = await App.start({
    settings: 'mode = "ask"\n[delegation]\ntotal = 2\n',
    async answer({ said, replies }) {
      if (said.includes("Split the work")) {
        if (replies > 0) return said.includes("Dover has two") ? "Both are back." : "Waiting.";
        return [
          ["delegate", { agent: "researcher", task: "Count the tides at Dover", background: true }],
          ["delegate", { agent: "implementer", task: "Write the table" }],
          ["delegate", { task: "One too many" }],
        ];
      }
      if (said.includes("Write the table"))
        return replies > 0
          ? "The table is written."
          : [["shell", { command: "echo 6:12 > table.txt" }]];
      await research.held;
      return "Dover has two tides a day.";
    },
  });
  const { page } = app;
  await app.send("Split the work");
  const approval = page.getByRole("region", { name: /^Run this/ });
  await approval.getByText("The subagent implementer, working on").waitFor();
  await app.shows("the delegation limit for this task is reached");

  await app.button("2 subagents").click();
  const panel = page.getByRole("tabpanel");
  const child = (name: string) => panel.getByRole("button", { name });
  await child("Working researcher").waitFor();
  await child("Needs you implementer").click();
  await panel
    .getByRole("region", { name: "Work of implementer" })
    .getByText("waits for you")
    .waitFor();
  await app.inspect("subagents");

  await app.button("Allow once").click();
  await panel.getByText("The table is written.").waitFor();
  expect(app.machine.read("table.txt")).toBe("6:12\n");
  research.release();
  await app.transcript.getByRole("button", { name: "Receipt from researcher" }).click();
  await app.shows("Dover has two tides a day.");
  await app.shows("Both are back.");
  await child("Done researcher").waitFor();
  expect(await app.sidebar.getByText(/Write the table|Count the tides/).count()).toBe(0);

  await panel.getByRole("link", { name: "Raise the limit" }).click();
  await page.getByLabel("Delegations in all").fill("6");
  await page.keyboard.press("Enter");
  await expect.poll(() => app.machine.read(app.machine.settings)).toContain("total = 6");
  await app.tab("Strong");
  await expect
    .poll(() => app.machine.read(app.machine.settings))
    .toContain('"local/scripted" = "strong"');
});
