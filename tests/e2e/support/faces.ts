import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { onTestFinished, vi } from "vitest";
import { failurePicture, openPage, PATIENCE_MS } from "./chromium";
import type { Machine } from "./machine";
import { binary, freePort, installed, Program } from "./processes";
import { Server } from "./server";

/** What a person can do in the window and in the page alike. Elements are named by XPath. */
export type Face = {
  click(path: string): Promise<void>;
  /** Replaces a field's text, and presses Enter. */
  enter(path: string, text: string): Promise<void>;
  sees(path: string): Promise<void>;
  /** Ends Tiller as `kill -9` does. */
  kill(): Promise<void>;
  /** Starts it again. */
  start(): Promise<void>;
};

export const button = (name: string): string =>
  `//button[not(@disabled)][normalize-space()="${name}" or @aria-label="${name}"]`;
export const menuItem = (name: string): string =>
  `//*[@role="menuitem"][starts-with(normalize-space(), "${name}")]`;
export const labelled = (name: string): string => `//*[@aria-label="${name}"]`;
export const saying = (text: string): string =>
  `//*[contains(., "${text}")][not(*[contains(., "${text}")])]`;

export async function inChromium(machine: Machine): Promise<Face> {
  const server = await Server.start(machine);
  const page = await openPage(server.url);
  const find = (path: string) => page.locator(`xpath=${path}`).first();
  return {
    click: (path) => find(path).click(),
    async enter(path, text) {
      await find(path).fill(text);
      await find(path).press("Enter");
    },
    sees: (path) => find(path).waitFor(),
    async kill() {
      await page.goto("about:blank");
      await server.kill();
    },
    async start() {
      await server.start();
      await page.goto(server.url);
    },
  };
}

const KEYS = { control: "\uE009", release: "\uE000", enter: "\uE007" };

/** Swallows a click that misses its element, which has moved since WebDriver aimed at it. */
const GUARD_CLICK = `
  window.aim?.abort();
  window.aim = new AbortController();
  window.missed = false;
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"])
    addEventListener(type, (event) => {
      if (type === "pointerdown") window.missed = !arguments[0].contains(event.target);
      if (!window.missed) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    }, { capture: true, signal: window.aim.signal });`;
const CLICK_MISSED = "window.aim.abort(); return window.missed";

function patiently<Result>(attempt: () => Promise<Result>): Promise<Result> {
  return vi.waitFor(attempt, { timeout: PATIENCE_MS, interval: 100 });
}

async function webDriver<Value>(url: string, body?: object): Promise<Value> {
  const response = await fetch(url, body && { method: "POST", body: JSON.stringify(body) });
  const { value } = (await response.json()) as { value: Value };
  if (!response.ok) throw new Error(`${JSON.stringify(body)}: ${JSON.stringify(value)}`);
  return value;
}

async function launchWindow(
  env: NodeJS.ProcessEnv,
  args: string[],
): Promise<{ driver: Program; session: string }> {
  const port = await freePort();
  const root = `http://127.0.0.1:${port}`;
  const driver = new Program(installed("WebKitWebDriver"), [`--port=${port}`], {
    env,
    cwd: env.HOME,
  });
  driver.child.stdout?.resume();
  await patiently(() => webDriver(`${root}/status`));
  const alwaysMatch = {
    "webkitgtk:browserOptions": { binary: binary("tiller-desktop"), args },
  };
  const { sessionId } = await webDriver<{ sessionId: string }>(`${root}/session`, {
    capabilities: { alwaysMatch },
  });
  return { driver, session: `${root}/session/${sessionId}` };
}

/** `tiller-desktop` on a display of its own, driven through WebKit's WebDriver. */
export async function inWindow(
  machine: Machine,
  args: string[] = [],
): Promise<Face & { lookAway(): Promise<unknown>; hasDarkFrame(): Promise<unknown> }> {
  const screen = ["-displayfd", "1", "-screen", "0", "1440x900x24", "-nolisten", "tcp"];
  const display = await new Program(installed("Xvfb"), screen).printed(/^\d+$/);
  const env = {
    ...machine.env,
    DISPLAY: `:${display}`,
    TAURI_WEBVIEW_AUTOMATION: "true",
    NO_AT_BRIDGE: "1",
  };

  let window: Awaited<ReturnType<typeof launchWindow>>;
  async function launch(): Promise<void> {
    const launched = await launchWindow(env, args);
    window = launched;
    onTestFinished(async ({ task }) => {
      if (task.result?.state !== "fail" || window !== launched) return;
      writeFileSync(
        failurePicture(task.name),
        await webDriver<string>(`${window.session}/screenshot`),
        "base64",
      );
    });
  }

  const locate = (path: string): Promise<object> =>
    webDriver(`${window.session}/element`, { using: "xpath", value: path });
  const addressOf = (element: object): string =>
    `${window.session}/element/${Object.values(element)[0]}`;
  const find = (path: string): Promise<string> => locate(path).then(addressOf);
  const execute = (script: string, ...args: object[]): Promise<unknown> =>
    webDriver(`${window.session}/execute/sync`, { script, args });

  async function click(path: string): Promise<void> {
    const element = await locate(path);
    await execute(GUARD_CLICK, element);
    await webDriver(`${addressOf(element)}/click`, {});
    if (await execute(CLICK_MISSED)) throw new Error(`${path} moved away from the click`);
  }

  const type = (path: string, text: string): Promise<void> =>
    patiently(async () => webDriver(`${await find(path)}/value`, { text }));

  await launch();
  return {
    click: (path) => patiently(() => click(path)),
    async enter(path, text) {
      await type(path, `${KEYS.control}a${KEYS.release}`);
      await type(path, text);
      await type(path, KEYS.enter);
    },
    sees: (path) =>
      patiently(async () => {
        if (!(await webDriver(`${await find(path)}/displayed`)))
          throw new Error(`${path} is hidden`);
      }),
    // No window manager runs here that could take the focus away.
    lookAway: () => execute("document.hasFocus = () => false"),
    // WebKit takes this from the window around the page.
    hasDarkFrame: () => execute(`return matchMedia("(prefers-color-scheme: dark)").matches`),
    async kill() {
      // Only Tiller's own process, so that what it started has to end by itself.
      const parent = String(window.driver.child.pid);
      const pid = execFileSync("pgrep", ["--parent", parent], { encoding: "utf8" });
      process.kill(Number(pid), "SIGKILL");
    },
    async start() {
      await window.driver.kill();
      await launch();
    },
  };
}
