import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { installed, Program } from "./processes";
import { scratchFolder } from "./scratch";

/** It starts no service by itself, so nothing of the person who runs the tests. */
const BUS = `<busconfig>
  <listen>unix:tmpdir=/tmp</listen>
  <policy context="default">
    <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
  </policy>
</busconfig>`;

/** Starts a real Secret Service on a bus of the test's own, and gives the variable that leads to it. */
export async function startKeychain(): Promise<NodeJS.ProcessEnv> {
  const home = scratchFolder();
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const config = join(home, "bus.conf");
  writeFileSync(config, BUS);
  const flags = [`--config-file=${config}`, "--nofork", "--print-address"];
  const address = await new Program(installed("dbus-daemon"), flags).printed(/unix:\S+/);
  const bus = { DBUS_SESSION_BUS_ADDRESS: address };

  const options = { env: { ...bus, HOME: home } };
  const parts = ["--foreground", "--unlock", "--components=secrets"];
  new Program(installed("gnome-keyring-daemon"), parts, options).child.stdin?.end("for tests");
  const waiting = ["wait", "--session", "org.freedesktop.secrets"];
  await once(new Program(installed("gdbus"), waiting, options).child, "exit");
  return bus;
}
