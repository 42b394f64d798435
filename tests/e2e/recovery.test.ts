import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { App } from "./support/app";
import { button, inWindow, labelled, saying } from "./support/faces";
import { connectedTo, Machine } from "./support/machine";
import { calls, Model, shell } from "./support/model";

/** It notes each start, and holds a lock for as long as it lives. */
const SLOW = "flock lock sh -c 'echo started >> starts.txt; sleep 600'";

function stillRuns({ project }: Machine): boolean {
  return spawnSync("flock", ["--nonblock", "lock", "true"], { cwd: project }).status !== 0;
}

test("the window is killed in the middle of a command, and the task is finished after", async () => {
  const model = await Model.start([
    shell(SLOW),
    calls(["write", { path: "report.txt", content: "finished\n" }]),
    { text: "The report is written." },
  ]);
  const machine = new Machine({}, connectedTo(model));
  const tiller = await inWindow(machine, [machine.project]);
  await tiller.click(button("Trust"));
  await tiller.enter(labelled("Message"), "Write the report");
  await expect.poll(() => machine.read("starts.txt")).toBe("started\n");
  expect(stillRuns(machine)).toBe(true);

  await tiller.kill();
  await expect.poll(() => stillRuns(machine)).toBe(false);
  await tiller.start();

  await tiller.click(`${labelled("Sidebar")}//button[contains(., "Write the report")]`);
  await tiller.sees(labelled("Transcript") + saying("Tiller ended during this turn."));
  await tiller.click(labelled("Transcript") + button("Continue"));
  await tiller.sees(labelled("Transcript") + saying("The report is written."));
  expect(machine.read("report.txt")).toBe("finished\n");
  expect(machine.read("starts.txt")).toBe("started\n");
  expect((await model.requests())[1]).toContain("its outcome is unknown");
});

test("after a crash, cut-off turns are offered, and an unconfined command is asked about", async () => {
  const app = await App.start({
    settings: 'mode = "full"',
    steps: [shell(SLOW), { text: "Thinking it over.", held: true }, { text: "On.", forever: true }],
  });
  const { page, server, machine, sidebar } = app;
  await app.send("Deploy it");
  await expect.poll(() => machine.read("starts.txt")).toBe("started\n");
  await app.startSession("Plan the voyage");
  await app.shows("Thinking it over.");
  await app.goTo("inbox");

  await server.kill();
  await expect.poll(() => stillRuns(machine)).toBe(false);
  await server.start();

  const offer = page.getByRole("status").filter({ hasText: "Plan the voyage" });
  await offer.getByRole("button", { name: "Continue" }).click();
  await sidebar.getByRole("button", { name: "Done Plan the voyage" }).waitFor();
  await offer.waitFor({ state: "detached" });

  await page.getByRole("region", { name: "Did this take effect?" }).getByText(SLOW).waitFor();
  await app.button("It took effect").click();
  await sidebar.getByRole("button", { name: "Done Deploy it" }).click();
  await app.shows("You said that it took effect");
  expect(machine.read("starts.txt")).toBe("started\n");
});
