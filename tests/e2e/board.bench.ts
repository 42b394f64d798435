import { expect, test } from "vitest";
import { App } from "./support/app";
import { longestStall, printFigures } from "./support/stall";

const CARDS = 1000;
const COLUMNS = ["Ideas", "Next", "Doing", "Parked"];

test("a board of 1,000 cards opens, scrolls and changes without a stall", {
  timeout: 600_000,
}, async () => {
  const app = await App.start();
  const { page, server } = app;
  const workspace = app.machine.project;
  await page.goto("about:blank");
  const plain = COLUMNS.map((name) => ({ name, work: { kind: "plain" as const } }));
  await server.call("board/save", {
    workspace,
    name: "board",
    columns: [
      ...plain,
      { name: "Testing", work: { kind: "checks" } },
      { name: "Done", work: { kind: "end" } },
    ],
  });
  for (let number = 0; number < CARDS; number++) {
    const title = `Card ${number}: bring the tide table of this station up to date`;
    const draft = { title, description: `${title}. `.repeat(4), checks: ["npm test"] };
    const { id: task } = await server.call("task/create", { workspace, ...draft });
    for (const column of COLUMNS.slice(1, 1 + (number % COLUMNS.length)))
      await server.call("task/change", { task, change: { kind: "move", column } });
  }
  await page.goto(server.url);
  await app.composer.waitFor();

  // Plain selectors, since looking a role up would load the page's thread.
  const card = page.locator('[aria-label="Ideas"] [data-card]').first();
  const opening = await longestStall(page, async () => {
    await app.goTo("board");
    await card.waitFor();
  });
  await card.hover();
  const scrolling = await longestStall(page, async () => {
    for (const distance of [...Array(40).fill(400), ...Array(45).fill(-400)]) {
      await page.mouse.wheel(0, distance);
      await page.waitForTimeout(30);
    }
  });
  const moving = await longestStall(page, async () => {
    for (let moves = 0; moves < 10; moves++) {
      const id = await card.getAttribute("data-card");
      await card.press("Shift+ArrowRight");
      await page.locator(`[aria-label="Next"] [data-card="${id}"]`).waitFor();
    }
  });
  const dragging = await longestStall(page, async () => {
    const id = await card.getAttribute("data-card");
    await card.hover();
    await page.mouse.down();
    await page.mouse.move(520, 400, { steps: 20 });
    await page.mouse.up();
    await page.locator(`[aria-label="Next"] [data-card="${id}"]`).waitFor();
  });

  printFigures({
    [`longest stall, opening ${CARDS} cards (ms, at most 100)`]: opening,
    "longest stall, scrolling a column (ms)": scrolling,
    "longest stall, moving cards by keyboard (ms)": moving,
    "longest stall, dragging a card (ms)": dragging,
  });
  expect(Math.max(opening, scrolling, moving, dragging)).toBeLessThanOrEqual(100);
});
