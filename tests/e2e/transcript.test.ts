import { expect, test } from "vitest";
import { App } from "./support/app";
import { distanceFromEnd, grow, prose } from "./support/history";
import { calls, shell } from "./support/model";

test("reads fold into one row, and a failure opens by itself", async () => {
  const looks = calls(
    ["read", { path: "README.md" }],
    ["read", { path: "a.txt" }],
    ["grep", { pattern: "Harbor", glob: "*.md", context: 1 }],
  );
  const app = await App.start({
    settings: 'mode = "full"',
    files: { "a.txt": "north\n" },
    steps: [looks, shell("echo $((6 * 7)) went wrong; exit 3"), { text: "That failed." }],
  });
  await app.send("Look");
  await app.shows("That failed.");
  await app.shows("exit 3");
  await app.shows("42 went wrong");

  expect(await app.transcript.getByText("a.txt").count()).toBe(0);
  await app.button("Read 2 files, searched once").click();
  await app.shows("a.txt");
  await app.shows("Harbor · *.md");
  await app.page.keyboard.press("Control+o");
  await app.shows("north");
});

test("an open model's slips are explained, and a compaction shows what was restated", async () => {
  const script = { name: "workflow", arguments: { script: 'return "from a " + "script"' } };
  const app = await App.start({
    steps: [
      { text: '<tool_call>{"name": "read", "arguments": {}}</tool_call>' },
      calls(["checklist", { items: '[{"text": "Sound the bar", "status": "Doing"}]' }]),
      calls(["tool_call", script]),
      { status: 400, text: "prompt is too long" },
      { text: "## Task\nChart the harbor." },
      calls(["recall", { query: "sound" }]),
      { text: "<think>A private thought.</think>All charted." },
    ],
  });
  await app.send("Chart it");
  await app.shows("All charted.");
  await app.shows("Not run: the model wrote a tool call as text");
  await app.shows("Look in the history");
  expect(await app.transcript.getByText(/<think>|tool_call workflow/).count()).toBe(0);

  await app.page.keyboard.press("Control+o");
  await app.shows("from a script");
  await app.shows("Chart the harbor.");
  await app.shows(/Your checklist:\s+- \[doing\] Sound the bar/);
});

test("a reply's link opens outside, its image is not fetched, and its HTML stays text", async () => {
  const app = await App.start();
  const outside = new URL("/control/requests", app.model.url).href;
  const fetched: string[] = [];
  app.page.on("request", (request) => fetched.push(request.url()));
  await app.model.add({
    text: `[Docs](${outside}) ![chart](${outside}) <img src=x onerror="window.ran=1">`,
  });
  await app.send("Show me");
  await app.shows('<img src=x onerror="window.ran=1">');
  expect(fetched).not.toContain(outside);
  expect(await app.page.evaluate("window.ran")).toBeUndefined();

  const opened = app.page.context().waitForEvent("page");
  await app.page.getByRole("link", { name: "Docs" }).click();
  await (await opened).waitForURL(outside);
  expect(app.page.url()).toContain("#/session/");
});

test("the view follows a stream from the end only, and never moves the line being read", async () => {
  const app = await App.start();
  const { page, transcript, model } = app;
  const session = await grow(app, 60);
  await app.goTo(`session/${session}`);
  await app.shows("Answer 60.");
  await expect.poll(() => distanceFromEnd(transcript)).toBeLessThan(2);
  expect(await transcript.getByRole("article").count()).toBeLessThan(40);

  await model.add(
    { text: `${prose(12)}First part ends.`, held: true },
    { text: `${prose(12)}Second part ends.` },
  );
  await app.send("Go on");
  await app.shows("First part ends.");
  await app.send("And on", "Alt+Enter");
  await expect.poll(() => distanceFromEnd(transcript)).toBeLessThan(2);

  await transcript.hover();
  await page.mouse.wheel(0, -300);
  await expect.poll(() => distanceFromEnd(transcript)).toBeGreaterThan(295);
  const line = transcript.getByText("Paragraph 9").first();
  const before = await line.boundingBox();
  await model.release();
  await app.shows("Second part ends.");
  expect(await line.boundingBox()).toEqual(before);

  await app.button("Latest").click();
  await expect.poll(() => distanceFromEnd(transcript)).toBeLessThan(2);
});

test("older rows page in above without moving the view, back to the first", async () => {
  const app = await App.start();
  const { page, transcript } = app;
  const session = await grow(app, 60);
  const { promise: allowed, resolve: allow } = withResolvers();
  await page.route("**/api/session/events", async (route) => {
    if (route.request().postDataJSON().before) await allowed;
    await route.continue();
  });
  await app.goTo(`session/${session}`);
  await app.shows("Answer 60.");
  const toTop = () => transcript.evaluate((element) => element.scrollTo(0, 0));
  await toTop();
  await transcript.locator('[data-index="0"]').waitFor();
  const text = await transcript
    .getByText(/^Question \d+\.$/)
    .first()
    .innerText();
  const before = await transcript.getByText(text).boundingBox();

  allow();
  await expect
    .poll(() => transcript.evaluate((element) => element.scrollTop))
    .toBeGreaterThan(1000);
  await expect.poll(() => transcript.getByText(text).boundingBox()).toEqual(before);
  await expect.poll(() => toTop().then(() => transcript.getByText("Question 1.").count())).toBe(1);
});

test("a provider's failure is named, and the turn can be tried again", async () => {
  const app = await App.start({
    steps: [{ status: 500, text: "The harbor is closed" }, { text: "Open again." }],
  });
  await app.send("Hello");
  await app.shows("The harbor is closed");
  await app.button("Try again").click();
  await app.shows("Open again.");
});

function withResolvers(): { promise: Promise<void>; resolve(): void } {
  let resolve = (): void => {};
  const promise = new Promise<void>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

test("code stays plain while its colours cannot be loaded, and gets them afterwards", async () => {
  const app = await App.start({
    steps: ["ebb", "flood"].map((name) => ({ text: `\`\`\`rust\nfn ${name}() {}\n\`\`\`` })),
  });
  const { page, transcript } = app;
  const coloured = transcript.locator(".syntax[style]");
  const script = "**/highlight.worker-*";
  await page.context().route(script, (route) => route.abort());
  const refused = page.context().waitForEvent("requestfailed");
  await app.send("Show the ebb");
  await Promise.all([refused, app.shows("fn ebb() {}")]);
  expect(await coloured.count()).toBe(0);

  await page.context().unroute(script);
  await app.send("And the flood");
  await coloured.getByText("flood").waitFor();
});
