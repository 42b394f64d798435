import { expect, test } from "vitest";
import { App } from "./support/app";
import { calls, shell } from "./support/model";

const settings = 'mode = "ask"';
const writes = (path: string) => calls(["write", { path, content: "text\n" }]);

test("approvals outlive a reload and a crash, and each continues its own turn", async () => {
  const app = await App.start({
    settings,
    steps: [writes("one.txt"), writes("two.txt"), { text: "Written.", forever: true }],
  });
  const { page, machine, server } = app;
  await app.send("First task");
  await app.button("Allow once").waitFor();
  await app.startSession("Second task");
  await app.button("Allow once").waitFor();

  await server.kill();
  await page.getByText("The connection to Tiller is lost").waitFor();
  await server.start();
  await page.getByText("The connection to Tiller is lost").waitFor({ state: "detached" });
  await page.reload();
  await page.getByRole("link", { name: "Inbox 2" }).click();
  const cards = page.getByRole("region", { name: "Make this change?" });
  await cards.filter({ hasText: "two.txt" }).getByRole("button", { name: "Allow once" }).click();
  await expect.poll(() => machine.read("two.txt")).toBe("text\n");
  expect(machine.read("one.txt")).toBeUndefined();

  await cards.getByRole("link", { name: "First task" }).click();
  await app.shows("waits for you");
  const [item] = await server.call("inbox/list", {});
  await server.call("inbox/answer", { item: item?.id ?? "", answer: { kind: "allow" } });
  await app.shows("Allowed once");
  await app.shows("Written.");
  await cards.waitFor({ state: "detached" });
});

test("an approval expires when its turn is stopped, and the next message works", async () => {
  const app = await App.start({ settings, steps: [writes("one.txt"), { text: "Here again." }] });
  await app.send("Write it");
  await app.button("Allow once").waitFor();
  await app.page.keyboard.press("Escape");
  await app.shows("Expired");
  await app.button("Allow once").waitFor({ state: "detached" });

  await app.send("Never mind");
  await app.shows("Here again.");
  expect(app.machine.read("one.txt")).toBeUndefined();
});

test("an approval that appears during typing takes neither the focus nor a key", async () => {
  const app = await App.start({
    settings,
    steps: [{ text: "Wait.", held: true, ...writes("one.txt") }],
  });
  const { page, composer } = app;
  const focused = () => page.evaluate(() => document.activeElement?.getAttribute("aria-label"));
  await app.send("Write it");
  await app.shows("Wait.");
  await composer.pressSequentially("half a");
  await app.model.release();
  await app.button("Allow once").waitFor();

  // With the clock stopped, the shortcut comes in the middle of typing however slow the machine is.
  await page.evaluate(() => {
    const now = performance.now();
    performance.now = () => now;
  });
  await page.keyboard.type(" thought ");
  await page.keyboard.press("Control+.");
  expect(await focused()).toBe("Message");
  expect(await composer.inputValue()).toBe("half a thought ");
  await page.keyboard.press("Enter");
  await page.getByRole("list", { name: "Waiting messages" }).waitFor();

  await page.evaluate(() => Reflect.deleteProperty(performance, "now"));
  await expect.poll(() => page.keyboard.press("Control+.").then(focused)).toBe("Make this change?");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Space");
  expect(await app.server.call("inbox/list", {})).toHaveLength(1);
  expect(app.machine.read("one.txt")).toBeUndefined();
});

test("always allow saves the rule it showed, which Settings edits and revokes", async () => {
  const app = await App.start({
    settings,
    steps: [shell("touch a.txt"), shell("touch a.txt"), { text: "Twice." }],
  });
  const { page, server } = app;
  await app.send("Touch it");
  const shown = await page.locator("[data-waiting] dd code").innerText();
  await app.button("Always allow").click();
  await page.getByRole("menuitem", { name: "In every session of harbor" }).click();
  await app.shows("Twice.");
  expect(await server.call("rule/list", {})).toMatchObject([
    { pattern: { text: shown }, scope: { kind: "workspace" } },
  ]);

  await app.open("Audit");
  await page.getByText("By a rule").first().waitFor();
  await page.getByRole("radio", { name: "Asked" }).click();
  await expect.poll(() => page.getByRole("main").getByRole("listitem").count()).toBe(1);

  await app.goTo("settings/rules");
  await app.button("Edit the rule").click();
  await page.getByLabel("Effect").selectOption("deny");
  await app.button("Save").click();
  await expect.poll(() => server.call("rule/list", {})).toMatchObject([{ effect: "deny" }]);
  await app.button("Revoke").click();
  await page.getByText("There are no rules yet.").waitFor();
});

test("an approval spells out invisible characters, and works on a phone's width", async () => {
  const app = await App.start({
    settings,
    steps: [shell(`echo \u202e${"long".repeat(40)}`), { text: "Echoed." }],
    browser: { viewport: { width: 360, height: 640 } },
  });
  await app.send("Echo");
  await app.page.locator("[data-waiting] pre").getByText("\\u{202E}").waitFor();
  for (const name of ["Deny", "Allow once"]) {
    const { x = -1, y = 0, width = 0, height = 0 } = (await app.button(name).boundingBox()) ?? {};
    expect(x >= 0 && x + width <= 360 && y + height <= 640, `${name} is in sight`).toBe(true);
  }
  await app.button("Allow once").click();
  await app.shows("Echoed.");
});

test("the answer to a question reaches the model", async () => {
  const ask = calls(["ask", { question: "Which colour?", options: ["Teal", "Ochre"] }]);
  const app = await App.start({ steps: [ask, { text: "Painted." }] });
  await app.send("Paint it");
  await app.page.getByLabel("Your answer").fill("Vermilion");
  await app.button("Answer").click();
  await app.shows("Painted.");
  expect((await app.model.requests())[1]).toContain("Vermilion");
});

test("a file's secrets are masked until Settings reveals it", async () => {
  const secret = `pay-${Date.now()}`;
  const read = () => calls(["read", { path: ".env.test" }]);
  const app = await App.start({
    files: { ".env.test": `PAY_SECRET_KEY=${secret}\n` },
    steps: [read(), { text: "Masked." }, read(), { text: "Revealed." }],
  });
  await app.send("Read it");
  await app.shows("Masked.");
  expect((await app.model.requests()).join()).not.toContain(secret);

  await app.goTo("settings/sandbox");
  await app.button("Reveal a file").click();
  await app.submit("Save", { Pattern: ".env.test" });
  await app.sees("Showing a file’s secrets to the model");
  await app.inspect("revealed-file");

  await app.startSession("Read it again");
  await app.shows("Revealed.");
  expect((await app.model.requests()).join()).toContain(secret);
});

test("a patch is approved once for all of its files, and its row shows each", async () => {
  const input = [
    "*** Begin Patch",
    "*** Update File: tide.txt",
    "*** Move to: docs/tide.txt",
    "-low water",
    "+high water",
    "*** Add File: moon.txt",
    "+waxing",
    "*** Delete File: old.txt",
    "*** End Patch",
  ].join("\n");
  const app = await App.start({
    settings,
    files: { "tide.txt": "low water\n", "old.txt": "old\n" },
    steps: [calls(["apply_patch", { input }]), { text: "Patched." }],
  });
  const { page, machine } = app;
  const shown = ["tide.txt → docs/tide.txt", "high water", "waxing", "to the trash"];
  await app.send("Patch it");
  const card = page.getByRole("region", { name: "Change these 3 files?" });
  for (const text of shown) await card.getByText(text).waitFor();
  await app.button("Allow once").click();
  await app.shows("Patched.");
  expect(["docs/tide.txt", "moon.txt", "tide.txt"].map((name) => machine.read(name))).toEqual([
    "high water\n",
    "waxing\n",
    undefined,
  ]);

  const transcript = page.getByRole("region", { name: "Transcript" });
  await transcript.getByRole("button", { name: /^Edited tide.txt → docs/ }).click();
  for (const text of shown.slice(1)) await transcript.getByText(text).waitFor();
});
