import { chmodSync, readdirSync } from "node:fs";
import { delimiter } from "node:path";
import { expect, test } from "vitest";
import { button, inWindow, labelled, menuItem, saying } from "./support/faces";
import { connectedTo, Machine } from "./support/machine";
import { Model, shell } from "./support/model";
import { installed, Program } from "./support/processes";

/** A message bus that starts no service. */
const busAt = (address?: string): string => `<busconfig>
  <listen>${address}</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>`;

/** Starts the machine's bus, and gives a program that prints each notification sent over it. */
async function watchNotifications(machine: Machine): Promise<Program> {
  const { home, env } = machine;
  machine.write(`${home}/bus.xml`, busAt(env.DBUS_SESSION_BUS_ADDRESS));
  const options = ["--nofork", "--print-address", `--config-file=${home}/bus.xml`];
  await new Program(installed("dbus-daemon"), options).printed(/unix:/);
  const monitor = new Program(installed("dbus-monitor"), ["member=Notify"], { env });
  await monitor.printed(/NameLost/);
  return monitor;
}

test("the window notifies, opens links outside, has a terminal and saves a download", async () => {
  const link = "https://example.com/tides";
  const model = await Model.start([{ text: `See [the table](${link}).`, held: true }]);
  const machine = new Machine({}, connectedTo(model));
  const { home, env } = machine;
  machine.write(`${home}/.config/user-dirs.dirs`, 'XDG_DOWNLOAD_DIR="$HOME/Downloads"\n');
  machine.write(`${home}/Downloads/.keep`, "");
  machine.write(`${home}/bin/xdg-open`, '#!/bin/sh\necho "$1" > "$HOME/opened"\n');
  chmodSync(`${home}/bin/xdg-open`, 0o755);
  env.PATH = `${home}/bin${delimiter}${env.PATH}`;
  const notifications = await watchNotifications(machine);

  const tiller = await inWindow(machine, [machine.project]);
  await tiller.click(button("Trust"));
  await tiller.enter(labelled("Message"), "Find the tides");
  await tiller.click(`//a[.="the table"]`);
  await expect.poll(() => machine.read(`${home}/opened`)).toBe(`${link}\n`);

  await tiller.lookAway();
  const notified = notifications.printed(/"Find the tides"/);
  await model.release();
  await notified;

  await tiller.click(button("Terminal"));
  await tiller.enter(`//textarea[contains(@class, "xterm")]`, "echo tide-$((6 * 7))");
  await tiller.sees(`//*[@role="tabpanel"]${saying("tide-42")}`);

  await tiller.click(button("More"));
  await tiller.click(menuItem("Usage"));
  await tiller.click(button("Export CSV"));
  const saved = () => readdirSync(`${home}/Downloads`).find((name) => name.endsWith(".csv"));
  await expect
    .poll(() => saved() && machine.read(`${home}/Downloads/${saved()}`))
    .toContain("local/scripted");

  await tiller.click(`//a[.="Settings"]`);
  await tiller.click(`//a[.="Window"]`);
  await tiller.click(button("Open in a browser"));
  await expect.poll(() => machine.read(`${home}/opened`)).toContain("http://127.0.0.1:");
});

test("in the window, a card is merged once approved, and a bot is published and scheduled", async () => {
  const model = await Model.start([
    shell("echo Dover > ports.txt"),
    { text: "Listed." },
    { text: "No new commit." },
  ]);
  const machine = new Machine({}, connectedTo(model));
  const tiller = await inWindow(machine, [machine.project]);
  const field = (label: string): string =>
    `//label[span[.="${label}"]]/*[self::input or self::textarea]`;
  await tiller.click(button("Trust"));

  await tiller.click(button("More"));
  await tiller.click(menuItem("Board"));
  await tiller.click(button("New card"));
  await tiller.enter(field("Checks"), "test -s ports.txt");
  await tiller.enter(field("Title"), "List the ports");
  await tiller.click(button("Start List the ports"));
  await tiller.click(`${labelled("Review")}//button[contains(., "Needs you")]`);
  await tiller.sees(labelled("ports.txt") + saying("Dover"));
  await tiller.click(button("Approve"));
  await expect.poll(() => machine.read("ports.txt")).toBe("Dover\n");

  await tiller.click(button("More"));
  await tiller.click(menuItem("Bots"));
  await tiller.click(button("New bot"));
  await tiller.click(`//option[@value="commit-reviewer"]`);
  for (const name of [
    "Create",
    "Grant these rights",
    "Run a test",
    "Start",
    "Publish",
    "Schedule it",
    "New routine",
  ])
    await tiller.click(button(name));
  await tiller.sees(saying("Next: "));
  await tiller.click(button("Save"));
  await tiller.sees(`//main${saying("Monday to Friday at 09:00")}`);
});

test("the window's frame follows the chosen theme, and then the system's again", async () => {
  const tiller = await inWindow(new Machine({}, '[window]\ntheme = "dark"\n'));
  await expect.poll(tiller.hasDarkFrame).toBe(true);
  await tiller.click(`//a[normalize-space()="Settings"]`);
  await tiller.click(labelled("Theme") + button("System"));
  await expect.poll(tiller.hasDarkFrame).toBe(false);
  await tiller.sees(`/html[@data-theme="light"]`);
});
