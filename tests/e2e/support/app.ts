import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { openPage } from "./chromium";
import { connectedTo, Machine } from "./machine";
import { Model, type Step } from "./model";
import { Server } from "./server";

type Setup = {
  steps?: Step[];
  files?: Record<string, string>;
  /** The start of `config.toml`. */
  settings?: string;
  /** More variables for Tiller. */
  env?: NodeJS.ProcessEnv;
  browser?: BrowserContextOptions;
};

/** Tiller in a browser after its first run: a model is connected, and the project is trusted. */
export class App {
  readonly composer: Locator;
  readonly transcript: Locator;
  readonly sidebar: Locator;

  private constructor(
    readonly machine: Machine,
    readonly model: Model,
    readonly server: Server,
    readonly page: Page,
  ) {
    this.composer = page.getByRole("textbox", { name: "Message", exact: true });
    this.transcript = page.getByRole("region", { name: "Transcript" });
    this.sidebar = page.getByRole("navigation", { name: "Sidebar" });
  }

  static async start({ steps = [], files, settings = "", env, browser }: Setup = {}): Promise<App> {
    const model = await Model.start(steps);
    const machine = new Machine(files, `${settings}\n${connectedTo(model)}`);
    Object.assign(machine.env, env);
    const server = await Server.start(machine);
    await server.call("workspace/open", { workspace: machine.project });
    await server.call("workspace/trust", { workspace: machine.project, trusted: true });
    const app = new App(machine, model, server, await openPage(server.url, browser));
    await app.composer.waitFor();
    return app;
  }

  /** Sends a message, and waits until the session that it went to is on screen. */
  async send(text: string, key = "Enter"): Promise<void> {
    await this.composer.fill(text);
    await this.composer.press(key);
    await this.transcript.waitFor();
  }

  /** Runs a slash command. The space closes its menu. */
  async command(name: string): Promise<void> {
    await this.composer.fill(`/${name} `);
    await this.composer.press("Enter");
  }

  /** Leaves the session on screen, and starts another with this task. */
  async startSession(task: string): Promise<void> {
    await this.button("New session").click();
    await this.transcript.waitFor({ state: "detached" });
    await this.send(task);
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** Waits for a text in the transcript. */
  async shows(text: string | RegExp): Promise<void> {
    await this.transcript.getByText(text).first().waitFor();
  }

  /** The id of the session on screen. */
  session(): string {
    return this.page.url().replace(/.*\//, "");
  }

  async goTo(route: string): Promise<void> {
    await this.page.evaluate((hash) => location.assign(hash), `#/${route}`);
  }
}
