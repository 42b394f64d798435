import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { type Answering, answeringModel } from "./answering";
import { openPage } from "./chromium";
import { inspect } from "./inspect";
import { connectedTo, Machine } from "./machine";
import { Model, type Step } from "./model";
import { Server } from "./server";

type Setup = {
  steps?: Step[];
  /** Answers in place of the scripted model. */
  answer?: Answering;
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
  readonly dialog: Locator;

  private constructor(
    readonly machine: Machine,
    readonly model: Model,
    readonly server: Server,
    readonly page: Page,
  ) {
    this.composer = page.getByRole("textbox", { name: "Message", exact: true });
    this.transcript = page.getByRole("region", { name: "Transcript" });
    this.dialog = page.getByRole("dialog");
    this.sidebar = page.getByRole("navigation", { name: "Sidebar" });
  }

  static async start(setup: Setup = {}): Promise<App> {
    const { steps = [], answer, files, settings = "", env, browser } = setup;
    const model = await Model.start(steps);
    const url = answer ? await answeringModel(answer) : model.url;
    const machine = new Machine(files, `${settings}\n${connectedTo({ url })}`);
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

  /** Opens a page that the sidebar still keeps under More. */
  async open(page: string): Promise<void> {
    await this.sidebar.getByRole("button", { name: "More", exact: true }).click();
    await this.page.getByRole("menuitem", { name: new RegExp(`^${page}`) }).click();
  }

  /** Picks an item of the menu that a button opens. */
  async pick(button: string, item: string): Promise<void> {
    await this.page.getByRole("main").getByRole("button", { name: button }).click();
    const named = (role: "menuitem" | "menuitemradio") => this.page.getByRole(role, { name: item });
    await named("menuitem").or(named("menuitemradio")).click();
  }

  /** Fills in the open dialog's fields by their labels, and presses one of its buttons. */
  async submit(button: string, fields: Record<string, string> = {}): Promise<void> {
    for (const [label, text] of Object.entries(fields)) await this.field(label).fill(text);
    const dialog = await this.dialog.elementHandle();
    await this.dialog.getByRole("button", { name: button, exact: true }).click();
    await dialog?.waitForElementState("hidden");
  }

  field(label: string): Locator {
    return this.dialog.getByLabel(new RegExp(`^${label}`)).filter({ visible: true });
  }

  /** Picks one of a page's tabs, or of any other choices that are all in sight. */
  async tab(name: string): Promise<void> {
    await this.page.getByRole("radio", { name }).click();
  }

  /** Waits for a text anywhere in the window. */
  async sees(text: string | RegExp): Promise<void> {
    await this.page.getByText(text).filter({ visible: true }).first().waitFor();
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** Waits for a text in the transcript. */
  async shows(text: string | RegExp): Promise<void> {
    await this.transcript.getByText(text).first().waitFor();
  }

  inspect(name: string): Promise<void> {
    return inspect(this.page, name);
  }

  /** The id of the session on screen. */
  session(): string {
    return this.page.url().replace(/.*\//, "");
  }

  async goTo(route: string): Promise<void> {
    await this.page.evaluate((hash) => location.assign(hash), `#/${route}`);
  }
}
