import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import { App } from "./support/app";
import { setTheme } from "./support/inspect";
import { showcase } from "./support/showcase";

const settled = (page: Page) =>
  page.getByRole("status", { name: "Loading" }).first().waitFor({ state: "detached" });

/** Opens each page under More in turn, by keyboard alone, and gives its name. */
async function* morePages({ page, sidebar }: App): AsyncGenerator<string> {
  const more = sidebar.getByRole("button", { name: "More", exact: true });
  while (await more.isVisible()) {
    await more.press("Enter");
    const item = page.getByRole("menuitem").and(page.locator(":focus"));
    const name = (await item.innerText()).split("\n")[0] ?? "";
    await item.press("Enter");
    await page.getByRole("heading", { level: 1, name }).waitFor();
    await sidebar.getByRole("link", { name }).waitFor();
    await page.getByRole("menu").waitFor({ state: "detached" });
    yield name;
  }
}

test("a newcomer sees sessions and the Inbox, and a page stays in sight once it is met", async () => {
  const app = await App.start();
  const links = () => app.sidebar.getByRole("link").allInnerTexts();
  expect(await links()).toEqual(["Inbox", "Settings"]);
  await app.inspect("start");
  await app.open("Board");
  await app.sees("No cards yet.");
  await app.page.reload();
  await expect.poll(links).toEqual(["Inbox", "Board", "Settings"]);
  await app.button("Hide Board under More").press("Enter");
  await expect.poll(links).toEqual(["Inbox", "Settings"]);
});

test.each(["light", "dark"] as const)(
  "axe-core finds no serious fault on any page, in %s",
  { timeout: 600_000 },
  async (theme) => {
    const app = await showcase();
    const { page } = app;
    async function look(name: string): Promise<void> {
      await setTheme(page, theme);
      await settled(page);
      await app.inspect(`page-${name.replace(/\W+/g, "-")}`);
    }
    for (const tab of await page.getByRole("tab").all()) {
      await tab.click();
      await look(await tab.innerText());
    }
    await app.composer.press("Control+k");
    await page.getByRole("option", { name: "Rename the session" }).waitFor();
    await look("palette");
    await page.keyboard.press("Escape");
    await app.sidebar.getByRole("link", { name: "Inbox" }).click();
    await look("Inbox");
    for await (const name of morePages(app)) await look(name);

    await app.sidebar.getByRole("link", { name: "Settings" }).click();
    const sections = page.getByRole("navigation", { name: "Settings" }).getByRole("link");
    await sections.first().waitFor();
    for (const section of await sections.all()) {
      await section.click();
      await look(`settings ${await section.innerText()}`);
    }
  },
);

test("a page that cannot be read says so, and can try again", async () => {
  const app = await App.start();
  const { page } = app;
  const met: string[] = [];
  const failing = /\/api\/(?!app\/|settings\/|workspace\/|session\/)/;
  await page.route(failing, (route) =>
    route.fulfill({ status: 500, json: { code: "storage", message: "The disk is gone." } }),
  );
  for await (const name of morePages(app)) {
    const error = page.getByRole("main").getByText("The disk is gone.").first();
    await error.waitFor();
    met.push(name);
  }
  expect(met).toEqual(
    expect.arrayContaining(["Board", "Bots", "Connectors", "Knowledge", "Usage"]),
  );

  await app.sidebar.getByRole("link", { name: "Bots" }).click();
  // The page before has the same button.
  await page.getByRole("heading", { level: 1, name: "Bots" }).waitFor();
  await app.button("Try again").waitFor();
  await page.unroute(failing);
  await app.button("Try again").click();
  await app.button("New bot").waitFor();
});

test("a dialog gives the focus back, also when a menu or the palette opened it", async () => {
  const app = await App.start({ steps: [{ text: "Done." }] });
  const { page } = app;
  await app.send("Say it");
  await app.composer.press("Control+k");
  await page.getByRole("option", { name: "Rename the session" }).click();
  await app.field("Title").press("Escape");
  await app.composer.and(page.locator(":focus")).waitFor();

  await app.open("Board");
  await app.pick("More for this board", "New team");
  await app.field("Name").press("Escape");
  await app.button("More for this board").and(page.locator(":focus")).waitFor();
});

test("a pane that covers the page takes the keys, so Esc closes it and the turn goes on", async () => {
  const app = await App.start({
    steps: [{ text: "Working on it.", held: true }],
    browser: { viewport: { width: 420, height: 800 } },
  });
  const { page } = app;
  await app.send("Start");
  await app.shows("Working on it.");
  for (const [opener, keys] of [
    [app.composer, "Control+b"],
    [app.composer, "Control+j"],
    [app.button("Show the sidebar"), "Enter"],
    [app.button("Show the side panel"), "Enter"],
  ] as const) {
    await opener.press(keys);
    await page.locator("aside:focus").waitFor();
    await app.composer.focus();
    expect(await page.locator("aside:focus").count()).toBe(1);
    await page.keyboard.press("Escape");
    await page.locator("aside").waitFor({ state: "detached" });
    await opener.and(page.locator(":focus")).waitFor();
  }
  expect(await app.server.call("session/get", { session: app.session() })).toMatchObject({
    status: "running",
  });
});

test("a narrow window keeps every tab and the chosen usage figure in sight", async () => {
  const app = await App.start({
    steps: [{ text: "Done." }],
    browser: { viewport: { width: 420, height: 800 } },
  });
  const { page } = app;
  async function rightEdge(element: Locator): Promise<number> {
    const { x = Infinity, width = 0 } = (await element.boundingBox()) ?? {};
    return x + width;
  }
  await app.send("Say it");
  await app.shows("Done.");
  await app.goTo("connectors");
  expect(await rightEdge(page.getByRole("radio", { name: "Chat API" }))).toBeLessThan(420);
  await app.goTo("usage");
  await page.getByText("The median wait").click();
  expect(await rightEdge(page.getByRole("columnheader", { name: "First token" }))).toBeLessThan(
    420,
  );
});
