import { expect, test } from "vitest";
import { App } from "./support/app";
import { shell } from "./support/model";

test("what cannot be saved asks first, and the rewind says what it mended and what it lost", async () => {
  const app = await App.start({
    files: { "notes.md": "Notes\n", "wreck.sh": "git branch -D idea; rm notes.md video.mp4" },
    settings: "[checkpoints]\nmax_megabytes = 1",
    steps: [shell("sh wreck.sh"), { text: "Cleaned up." }],
  });
  app.machine.git("branch", "idea");
  app.machine.write("video.mp4", "x".repeat(2 << 20));
  await app.send("Clean up");
  const card = app.page.getByRole("region", { name: "Change or delete this for good?" });
  await card.getByText(/too large to keep/).waitFor();
  expect(app.machine.read("video.mp4")).toBeDefined();
  await app.inspect("unsaved-approval");
  await app.button("Allow once").click();
  await app.shows("Cleaned up.");

  await app.command("rewind");
  const part = (name: string) => app.dialog.getByRole("region", { name });
  await part("What is mended in git").getByText("“idea” is back where it was").waitFor();
  await part("What cannot be brought back").getByText("video.mp4").waitFor();
  await app.inspect("rewind-with-loss");
  await app.submit("Rewind");
  await app.shows("Not brought back: video.mp4");
  expect(app.machine.read("notes.md")).toBe("Notes\n");
  expect(app.machine.git("branch", "--list", "idea")).toContain("idea");
});

test("a file that may be the person's own change can be left out of a rewind", async () => {
  const wait = "echo agent > a.txt; until [ -s go ]; do sleep 0.01; done";
  const app = await App.start({
    files: { "a.txt": "old\n", "b.txt": "old\n" },
    steps: [shell(wait, { unconfined: "It needs the printer." }), { text: "Printed." }],
  });
  await app.send("Print it");
  await app.button("Allow once").click();
  await expect.poll(() => app.machine.read("a.txt"), { timeout: 30_000 }).toBe("agent\n");
  app.machine.write("b.txt", "mine\n");
  app.machine.write("go", "go");
  await app.shows("Printed.");

  await app.command("rewind");
  const doubts = app.dialog.getByRole("region", { name: "These may be your own changes" });
  await doubts.getByRole("checkbox", { name: "b.txt" }).uncheck();
  await app.dialog.getByText("2 files").waitFor();
  await app.inspect("rewind-uncertain");
  await app.submit("Rewind");
  await app.shows("Rewound 2 files");
  expect([app.machine.read("a.txt"), app.machine.read("b.txt")]).toEqual(["old\n", "mine\n"]);
});
