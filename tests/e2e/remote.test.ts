import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { App } from "./support/app";
import { button, inWindow, labelled, saying } from "./support/faces";
import { connectedTo, Machine } from "./support/machine";
import { calls, Model, shell } from "./support/model";
import { binary, freePort, Program } from "./support/processes";
import { WithRemote } from "./support/remote";
import { SshHost } from "./support/ssh";

test("the window adds a host, outlasts a cut, and approves, reviews and rewinds there", async () => {
  const model = await Model.start([
    shell("touch started; until [ -e ../go ]; do sleep .05; done; echo ran >> log.txt; rm started"),
    shell("echo Hello > greeting.txt", { unconfined: "It needs the printer." }),
    { text: "The greeting is mended." },
  ]);
  const here = new Machine();
  const there = new Machine({ "greeting.txt": "Helo\n" }, connectedTo(model));
  const { network } = await SshHost.start(here, there);
  const tiller = await inWindow(here);

  await tiller.click(button("Choose a folder"));
  await tiller.click(button("On another machine…"));
  await tiller.enter(`//label[contains(., "Host")]//input`, "box");
  await tiller.sees(saying("Tiller is not installed on box"));
  await tiller.click(button("Install"));
  await tiller.sees(button("Machine: box"));
  await tiller.enter(labelled("Path"), there.project);
  await tiller.click(button("Trust"));
  await tiller.enter(labelled("Message"), "Mend the greeting");

  await expect.poll(() => there.read("started"), { timeout: 60_000 }).toBe("");
  network.setDown(true);
  await tiller.sees(saying("box is out of reach"));
  there.write("../go", "");
  await expect.poll(() => there.read("log.txt"), { timeout: 60_000 }).toBe("ran\n");
  network.setDown(false);

  await tiller.click(button("Allow once"));
  await tiller.sees(labelled("Transcript") + saying("The greeting is mended."));
  await tiller.sees(`//aside${labelled("greeting.txt")}${saying("Hello")}`);
  expect([there.read("greeting.txt"), there.read("log.txt")]).toEqual(["Hello\n", "ran\n"]);

  await tiller.enter(labelled("Message"), "/rewind ");
  await tiller.click(`//*[@role="dialog"]${button("Rewind")}`);
  await tiller.sees(saying("Rewound 2 files"));
  expect([there.read("greeting.txt"), there.read("log.txt")]).toEqual(["Helo\n", undefined]);
}, 240_000);

test("a remote's sessions share the sidebar and the inbox with this machine's", async () => {
  const asks = (file: string) => shell(`touch ${file}`, { unconfined: `It makes ${file}.` });
  const { app, there } = await WithRemote.start({
    steps: [asks("there.txt"), asks("here.txt"), { text: "Made.", forever: true }],
  });
  await app.send("Work over there");
  await app.button("Allow once").waitFor();
  await app.inspect("remote-session");
  await app.goTo("home");
  await app.button("Machine: This computer").waitFor();
  await app.send("Work here");
  await app.button("Allow once").waitFor();

  const box = app.sidebar.getByRole("region", { name: "box", exact: true });
  await box.getByText("Work over there").waitFor();
  expect(await box.getByText("Work here").count()).toBe(0);
  await app.sidebar.getByRole("link", { name: "Inbox 2" }).click();
  const card = app.page.locator("[data-waiting]", { hasText: "there.txt" });
  await card.getByText("box", { exact: true }).waitFor();
  await app.inspect("remote-inbox");
  await card.getByRole("button", { name: "Allow once" }).click();
  await expect.poll(() => there.read("there.txt"), { timeout: 30_000 }).toBe("");
  expect([app.machine.read("there.txt"), app.machine.read("here.txt")]).toEqual([
    undefined,
    undefined,
  ]);

  await app.goTo("settings/remotes");
  await app.page.getByRole("checkbox", { name: "Lend keys" }).click();
  await expect.poll(() => app.machine.read(app.machine.settings)).toContain("lend_keys = true");
  await app.inspect("remote-settings");
  await app.button("Remove box").click();
  await app.submit("Remove");
  await box.waitFor({ state: "detached" });
});

test("an image, the terminal, a bundle and a server's port work on a remote", async () => {
  const port = await freePort();
  const { app, there } = await WithRemote.start({
    files: { "index.html": "<h1>Tide tables</h1>" },
    steps: [
      calls(["write", { path: "notes.md", content: "High water\n" }]),
      shell(`python3 -m http.server --bind 127.0.0.1 ${port}`, { background: true }),
      { text: "It is served." },
    ],
  });
  await app.page
    .locator("input[type=file]")
    .setInputFiles(join(import.meta.dirname, "../../icons/32x32.png"));
  await app.page.getByRole("button", { name: "Image", exact: true }).locator("img").waitFor();
  await app.send("Serve the site");
  await app.shows("It is served.");
  await app.transcript.getByRole("button", { name: "Image", exact: true }).locator("img").waitFor();

  const opened = app.page.context().waitForEvent("page");
  await app.button(`Open port ${port} in the browser`).click();
  await (await opened).getByRole("heading", { name: "Tide tables" }).waitFor();

  await app.page.bringToFront();
  await app.page.getByRole("tab", { name: "Terminal" }).click();
  await app.page.locator(".xterm").click();
  await app.page.keyboard.type("echo $((6 * 7)) > typed\n");
  await expect.poll(() => there.read("typed"), { timeout: 30_000 }).toBe("42\n");

  await app.command("export");
  const downloading = app.page.waitForEvent("download");
  await app.dialog.getByRole("button", { name: "Download" }).click();
  const path = await (await downloading).path();
  expect(readFileSync(path, "utf8")).toContain("tiller-session");
  await app.server.call("session/import", { workspace: app.machine.project, path });
  expect(app.machine.read("notes.md")).toBe("High water\n");
});

test("ssh's refusals are named, and a banner is passed over", async () => {
  const [here, there] = [new Machine({}, '[remotes.box]\nssh = "box"'), new Machine()];
  const host = await SshHost.start(here, there);
  async function listSessions(): Promise<string> {
    const { child } = new Program(binary("tiller"), ["session", "list", "--remote", "box"], {
      env: here.env,
    });
    const printed = await Promise.all([child.stdout?.toArray(), child.stderr?.toArray()]);
    return printed.flat().join("");
  }
  there.write(join(there.home, ".bashrc"), "printf 'You have mail'\n");
  expect(await listSessions()).toContain("tiller remote install box");
  host.install();
  expect(await listSessions()).toMatch(/^No sessions/);

  host.knowKey("none");
  expect(await listSessions()).toMatch(/not known yet.*`ssh box`/);
  host.knowKey("wrong");
  expect(await listSessions()).toContain("has changed, so Tiller did not log in");
  host.knowKey("right");
  host.forgetPersonsKey();
  expect(await listSessions()).toMatch(/wants a password.*ssh-copy-id box/);
  host.network.setDown(true);
  expect(await listSessions()).toContain("box cannot be reached");
});

test("with no sandbox, the first page offers a distribution of WSL", async () => {
  const app = await App.start();
  const { machine, server } = app;
  const folder = join(machine.home, "windows");
  machine.write(
    join(folder, "wsl.exe"),
    "#!/bin/sh\n[ $1 = --list ] && printf 'Ubuntu\\r\\n' || exit 127\n",
  );
  chmodSync(join(folder, "wsl.exe"), 0o755);
  machine.env.PATH = `${folder}:${machine.env.PATH}`;
  await server.call("workspace/close", { workspace: machine.project });
  await server.kill();
  await server.start(["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]);
  await app.page.reload();

  await app.button("Use Ubuntu").waitFor();
  await app.inspect("wsl-offer");
  await app.button("Use Ubuntu").click();
  await app.field("Distribution").waitFor();
  await app.inspect("remote-add");
  await app.dialog.getByRole("button", { name: "Connect" }).click();
  await app.sees("Tiller is not installed on Ubuntu");
  await app.inspect("remote-install");
  expect(machine.read(machine.settings)).toContain('wsl = "Ubuntu"');
});
