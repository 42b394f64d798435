import { expect, test } from "vitest";
import { App } from "./support/app";
import { calls } from "./support/model";

const note = (title: string, text: string): string =>
  `---\ntype: note\ntitle: ${title}\n---\n${text}\n`;

const LIBRARY = {
  "AGENTS.md": "Heights are in metres.\n",
  ".agents/notes/tides.md": note(
    "Tide tables",
    "A cycle takes 12.42 hours at every [station](stations.md).",
  ),
  ".agents/notes/stations.md": note(
    "Stations",
    "Dover is the reference. See [the datum](datum.md).",
  ),
  ".agents/notes/charts.md": note(
    "Charts",
    "Drawn from [the tables](tides.md) for [stations](stations.md).",
  ),
};

test("the library is searched, followed, edited and checked, and a named note reaches the model", async () => {
  const app = await App.start({ files: LIBRARY, steps: [{ text: "It is 12.42 hours." }] });
  const { page, machine } = app;
  await app.open("Knowledge");
  await page.getByRole("searchbox").fill("cycle");
  await page.getByRole("button", { name: /^Tide tables A cycle/ }).click();
  await page.getByRole("searchbox").fill("");
  await page.getByRole("region", { name: "Linked from" }).getByText("Charts").waitFor();
  await app.inspect("knowledge");
  await page.getByRole("article").getByRole("button", { name: "station" }).click();
  await app.sees("Dover is the reference.");
  await app.button("Mark as verified").click();
  await app.sees("Verified by a person");

  await app.tab("Health");
  await app.sees("datum.md");
  await app.inspect("knowledge-health");
  await app.tab("Library");
  await app.button("New file").click();
  await app.submit("Write it", { Title: "Datum" });
  await app.page.locator("main textarea:focus").waitFor();
  await page
    .getByRole("textbox", { name: "Text" })
    .fill(note("Datum", "The **lowest** astronomical tide."));
  await page.getByRole("region", { name: "Preview" }).getByText("lowest").waitFor();
  await app.inspect("knowledge-edit");
  await app.button("Save").click();
  await expect.poll(() => machine.read(".agents/notes/datum.md")).toContain("astronomical");
  await app.tab("Graph");
  await page
    .getByRole("region", { name: "Graph" })
    .getByRole("button", { name: "Datum" })
    .waitFor();
  await app.inspect("knowledge-graph");

  await app.button("New session").click();
  await app.composer.pressSequentially("How long is it? #tide");
  await page.getByRole("option", { name: /^Tide tables/ }).click();
  await app.composer.press("Enter");
  await app.shows("It is 12.42 hours.");
  await app.transcript.getByRole("button", { name: /^Given .*tides\.md/ }).click();
  await app.shows("you named it");
  await app.inspect("knowledge-given");
  expect((await app.model.requests())[0]).toContain("A cycle takes 12.42 hours");
});

test("a project is set up and rolled back", async () => {
  const app = await App.start();
  await app.open("Knowledge");
  await app.button("Set up knowledge").click();
  await app.dialog.getByRole("checkbox", { name: "Claude Code" }).check();
  await app.dialog.getByText("CLAUDE.md").waitFor();
  await app.inspect("knowledge-set-up");
  await app.submit("Write these files");
  expect(app.machine.read("CLAUDE.md")).toContain(".agents");
  await app.button("Set up and share…").click();
  await app.submit("Roll back…");
  await app.submit("Roll back");
  expect(app.machine.read("CLAUDE.md")).toBeUndefined();
});

test("what an agent would remember waits for the person, and can be forgotten", async () => {
  const app = await App.start({
    steps: [
      calls(["remember", { content: "Dover is the reference station." }]),
      { text: "Noted." },
    ],
  });
  const { page } = app;
  await app.send("Keep that in mind");
  await app.shows("Noted.");
  await app.open("Knowledge");
  await app.tab("Memory, 1 to review");
  await app.button("Add a memory").click();
  await app.submit("Save", { "What to remember": "Heights are in metres." });
  await app.sees("Heights are in metres.");
  await app.inspect("memory");
  await app.button("Accept").click();
  const kept = page.getByRole("region", { name: "Remembered" }).getByRole("listitem");
  await kept.getByText("Dover is the reference station.").waitFor();

  await kept.filter({ hasText: "Heights" }).getByRole("button", { name: "More" }).click();
  await page.getByRole("menuitem", { name: "Forget" }).click();
  await app.submit("Forget");
  await expect.poll(() => kept.count()).toBe(1);
});

test("a module runs from its form, and bad input calls no model", async () => {
  const schema = {
    input: {
      type: "object",
      required: ["station"],
      properties: { station: { type: "string" }, days: { type: "integer" } },
    },
    data: {
      type: "object",
      required: ["rationale"],
      properties: { rationale: { type: "string" } },
    },
  };
  const meta = { confidence: 0.9, risk: "low", explain: "From the table." };
  const app = await App.start({
    files: {
      "cognitive/modules/forecast/module.yaml":
        "name: forecast\nversion: 1.0.0\nresponsibility: Forecasts a station's tides\n",
      "cognitive/modules/forecast/prompt.md": "Forecast the tides.\n",
      "cognitive/modules/forecast/schema.json": JSON.stringify(schema),
    },
    steps: [{ text: JSON.stringify({ ok: true, meta, data: { rationale: "High at noon." } }) }],
  });
  await app.open("Modules");
  await app.button("Run…").waitFor();
  await app.inspect("modules");
  await app.button("Run…").click();
  await app.button("Run").click();
  await app.dialog.getByRole("alert").getByText("station").waitFor();
  expect(await app.model.requests()).toEqual([]);
  await app.field("station").fill("Dover");
  await app.button("Run").click();
  await app.dialog.getByText("Confidence 90%").waitFor();
  await app.dialog.getByText("High at noon.").waitFor();
  await app.inspect("module-run");
  expect((await app.model.requests())[0]).toContain("Dover");
});
