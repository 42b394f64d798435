import type { Operations } from "../../../ui/src/api/generated";
import { App } from "./app";
import { connectedTo, Machine } from "./machine";
import type { Step } from "./model";
import { SshHost } from "./ssh";

type Setup = { steps?: Step[]; files?: Record<string, string>; delayMs?: number };

/** Tiller in a browser, with the remote `box` and its project open. */
export class WithRemote {
  private constructor(
    readonly app: App,
    readonly there: Machine,
    readonly host: SshHost,
  ) {}

  static async start({ steps, files, delayMs }: Setup = {}): Promise<WithRemote> {
    const app = await App.start({ steps });
    const there = new Machine(files, connectedTo(app.model));
    const remote = new WithRemote(app, there, await SshHost.start(app.machine, there, delayMs));
    remote.host.install();
    // The server is to find the `ssh` that knows the host.
    await app.server.kill();
    await app.server.start();
    await app.server.call("remote/save", { remote: "box", settings: { ssh: "box" } });
    await remote.call("workspace/open", { workspace: there.project });
    await remote.call("workspace/trust", { workspace: there.project, trusted: true });
    await app.goTo("@box/home");
    await app.page.reload();
    await app.button("Machine: box").waitFor();
    await app.composer.waitFor();
    return remote;
  }

  call<Name extends keyof Operations>(
    operation: Name,
    input: Operations[Name]["input"],
  ): Promise<Operations[Name]["output"]> {
    const output = this.app.server.call("remote/call", { remote: "box", operation, input });
    return output as Promise<Operations[Name]["output"]>;
  }
}
