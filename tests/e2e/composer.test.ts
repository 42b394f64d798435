import { join } from "node:path";
import { expect, test } from "vitest";
import { App } from "./support/app";

const ICON = join(import.meta.dirname, "../../icons/32x32.png");

test("a file, a long paste and an image survive a reload, and reach the model", async () => {
  const app = await App.start({
    files: { "src/tide.rs": "// high water\n" },
    steps: [{ text: "Seen." }],
  });
  const { page, composer } = app;
  await composer.pressSequentially("Look at @tid");
  await page.getByRole("option", { name: "tide.rs" }).click();
  await composer.evaluate((field) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "a pasted line\n".repeat(40));
    field.dispatchEvent(
      new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }),
    );
  });
  await page.locator("input[type=file]").setInputFiles(ICON);
  await app.button("Image").waitFor();

  await page.reload();
  await app.button("Pasted text, 40 lines").waitFor();
  expect(await composer.inputValue()).toBe("Look at @src/tide.rs ");
  await composer.press("Enter");
  await app.shows("Seen.");
  const [request] = await app.model.requests();
  for (const piece of ["high water", "a pasted line", "image/png"])
    expect(request).toContain(piece);
  expect(await composer.inputValue()).toBe("");
});

test("Enter steers the turn, and Alt+Enter waits for its end", async () => {
  const app = await App.start({
    steps: [{ text: "Working on it.", held: true }, { text: "Steered." }, { text: "Dequeued." }],
  });
  await app.send("Start");
  await app.shows("Working on it.");
  await app.send("Afterwards, tidy up", "Alt+Enter");
  await app.send("Go left");
  await app.page.getByRole("list", { name: "Waiting messages" }).getByText("Go left").waitFor();
  await app.model.release();
  await app.shows("Dequeued.");

  const [, steered, dequeued] = await app.model.requests();
  expect(steered).toContain("Go left");
  expect(steered).not.toContain("tidy up");
  expect(dequeued).toContain("tidy up");
});

test("Esc closes a menu first, then stops the turn and hands back what was queued", async () => {
  const app = await App.start({ steps: [{ text: "Working on it.", held: true }] });
  const { page, composer } = app;
  await app.send("Start");
  await app.shows("Working on it.");
  await app.send("Then this", "Alt+Enter");
  await page.getByRole("list", { name: "Waiting messages" }).getByText("Then this").waitFor();

  await composer.pressSequentially("/");
  await page.getByRole("listbox").waitFor();
  await composer.press("Escape");
  await page.getByRole("listbox").waitFor({ state: "detached" });
  expect(await app.server.call("session/get", { session: app.session() })).toMatchObject({
    status: "running",
  });

  await composer.press("Escape");
  await app.button("Continue").waitFor();
  await expect.poll(() => composer.inputValue()).toBe("Then this\n\n/");
});

test("a slash command runs, and is not sent", async () => {
  const app = await App.start();
  await app.composer.pressSequentially("/");
  await app.page.getByRole("listbox").waitFor();
  const listed = await app.page.getByRole("option").allInnerTexts();
  expect(listed.slice(0, 2).join()).toMatch(/^\/ask.*,\/auto/s);
  await app.composer.pressSequentially("plan");
  await app.composer.press("Enter");
  await app.button("Mode: Plan").waitFor();
  expect(await app.composer.inputValue()).toBe("");
  expect(await app.server.call("session/list", {})).toEqual([]);
});

test("the Enter that confirms an input method's candidate sends nothing", async () => {
  const app = await App.start({ steps: [{ text: "收到" }] });
  await app.composer.fill("你好");
  await app.composer.evaluate((field) => {
    field.dispatchEvent(new CompositionEvent("compositionend", { bubbles: true }));
    field.dispatchEvent(
      new KeyboardEvent("keydown", { key: "Enter", keyCode: 229, bubbles: true }),
    );
  });
  expect(await app.composer.inputValue()).toBe("你好");

  await app.composer.dispatchEvent("keydown", { key: "Enter", keyCode: 229 });
  await app.shows("收到");
});

test("a message that cannot be sent stays in the composer", async () => {
  const app = await App.start();
  await app.server.kill();
  await app.composer.fill("Keep me");
  await app.composer.press("Enter");
  await app.page.getByText("Tiller does not answer.").first().waitFor();
  expect(await app.composer.inputValue()).toBe("Keep me");
});

test("a button explains itself to the pointer and to the keyboard", async () => {
  const app = await App.start();
  const tooltip = app.page.getByRole("tooltip");
  await app.button("New session").hover();
  await expect.poll(() => tooltip.textContent()).toMatch(/^New session.*N$/);
  await app.composer.hover();
  await tooltip.waitFor({ state: "detached" });

  await app.button("New session").focus();
  await app.page.keyboard.press("Shift+Tab");
  await expect.poll(() => tooltip.textContent()).toMatch(/sidebar.*B$/);
  await app.page.keyboard.press("Escape");
  await tooltip.waitFor({ state: "detached" });
});
