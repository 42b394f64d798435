import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import type { Machine } from "./machine";
import { binary, freePort, installed, Program } from "./processes";

/** A loopback port that leads to another, and that can be slow or down. */
export class Network {
  private readonly sockets = new Set<Socket>();
  private isDown = false;
  /** How many connections it has carried. */
  connections = 0;
  port = 0;

  /** `delayMs` is added to each round trip. */
  static async to(target: number, delayMs: number): Promise<Network> {
    const network = new Network();
    const server = createServer({ noDelay: true }, (client) =>
      network.carry(client, target, delayMs / 2),
    );
    onTestFinished(() => {
      network.cut();
      server.close();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    network.port = (server.address() as AddressInfo).port;
    return network;
  }

  /** Drops what is under way. A new connection still gets through. */
  cut(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  setDown(isDown: boolean): void {
    this.isDown = isDown;
    if (isDown) this.cut();
  }

  private carry(client: Socket, target: number, delayMs: number): void {
    if (this.isDown) return void client.destroy();
    this.connections++;
    const server = connect({ port: target, host: "127.0.0.1", noDelay: true });
    for (const [from, to] of [
      [client, server],
      [server, client],
    ] as const) {
      this.sockets.add(from);
      from.on("data", (chunk) => setTimeout(() => to.write(chunk), delayMs));
      from.on("error", () => {});
      from.on("close", () => {
        this.sockets.delete(from);
        setTimeout(() => to.end(), delayMs);
      });
    }
  }
}

function makeKey(path: string): string {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", path]);
  return readFileSync(`${path}.pub`, "utf8");
}

/** A real `sshd` that logs in to `there`, and an `ssh` for `here` that knows it as `box`. */
export class SshHost {
  private constructor(
    private readonly here: Machine,
    private readonly there: Machine,
    readonly network: Network,
  ) {}

  static async start(here: Machine, there: Machine, delayMs = 0): Promise<SshHost> {
    const port = await freePort();
    const host = new SshHost(here, there, await Network.to(port, delayMs));
    await host.startServer(port);
    host.setUpClient();
    return host;
  }

  /** Puts `tiller` where the person would have. */
  install(): void {
    mkdirSync(join(this.there.home, ".local/bin"), { recursive: true });
    symlinkSync(binary("tiller"), join(this.there.home, ".local/bin/tiller"));
  }

  /** What `here` takes for the host's key. */
  knowKey(key: "right" | "wrong" | "none"): void {
    const file = {
      right: join(this.there.home, "ssh/host.pub"),
      wrong: join(this.here.home, "ssh/id.pub"),
    };
    const known = key === "none" ? "" : `box ${readFileSync(file[key], "utf8")}`;
    this.here.write(join(this.here.home, "ssh/known_hosts"), known);
  }

  forgetPersonsKey(): void {
    this.there.write(join(this.there.home, "ssh/authorized_keys"), "");
  }

  private async startServer(port: number): Promise<void> {
    const { home, env } = this.there;
    const folder = join(home, "ssh");
    mkdirSync(folder);
    makeKey(join(folder, "host"));
    const variables = ["HOME", "TILLER_HOME", "DBUS_SESSION_BUS_ADDRESS"].map(
      (name) => `${name}=${env[name]}`,
    );
    this.there.write(join(home, "banner"), "Authorised use only.\n");
    this.there.write(
      join(folder, "config"),
      `ListenAddress 127.0.0.1:${port}
      HostKey ${folder}/host
      AuthorizedKeysFile ${folder}/authorized_keys
      Banner ${home}/banner
      SetEnv ${variables.join(" ")} PATH=/usr/bin:/bin
      StrictModes no
      PidFile none`,
    );
    // As root, it keeps its unprivileged half in this folder.
    if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true });
    new Program("/usr/sbin/sshd", ["-D", "-f", join(folder, "config")]);
    await vi.waitFor(async () => {
      const probe = connect(port, "127.0.0.1");
      await once(probe, "connect").finally(() => probe.destroy());
    }, 30_000);
  }

  /** `ssh` reads the account's config whatever `HOME` says, so a wrapper names this one. */
  private setUpClient(): void {
    const { here } = this;
    const folder = join(here.home, "ssh");
    mkdirSync(folder);
    this.there.write(join(this.there.home, "ssh/authorized_keys"), makeKey(join(folder, "id")));
    this.knowKey("right");
    here.write(
      join(folder, "config"),
      `Host box
      HostName 127.0.0.1
      Port ${this.network.port}
      HostKeyAlias box
      IdentityFile ${folder}/id
      IdentitiesOnly yes
      UserKnownHostsFile ${folder}/known_hosts
      RequestTTY force`,
    );
    here.write(
      join(folder, "bin/ssh"),
      `#!/bin/sh\nexec ${installed("ssh")} -F ${folder}/config "$@"\n`,
    );
    chmodSync(join(folder, "bin/ssh"), 0o755);
    here.write(join(here.home, ".bash_profile"), `PATH=${folder}/bin:$PATH\n`);
    here.env.PATH = `${folder}/bin:${here.env.PATH}`;
  }
}
