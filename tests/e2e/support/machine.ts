import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { onTestFinished, vi } from "vitest";
import { scratchFolder } from "./scratch";

/** Tests look for no model server but their own, and a failing one fails at once. */
const BASE_SETTINGS = "[catalog]\ndiscover = []\n\n[routing]\nretries = 0\n";

export function connectedTo(model: { url: string }): string {
  return `[providers.local]\nprotocol = "chat"\nbase_url = "${model.url}"\n\n[roles]\ndefault = ["local/scripted"]\n`;
}

/** A person's machine: a home with no keys and no keychain, and one project in git. */
export class Machine {
  readonly home: string = scratchFolder();
  readonly project: string = join(this.home, "code/harbor");
  readonly settings: string = join(this.home, "tiller/config.toml");
  readonly env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    HOME: this.home,
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    TILLER_HOME: dirname(this.settings),
    TILLER_UI_DIR: process.env.TILLER_UI_DIR,
    DBUS_SESSION_BUS_ADDRESS: `unix:path=${this.home}/no-bus`,
  };

  constructor(files: Record<string, string> = {}, settings = "") {
    // A killed window's helpers may still write their caches.
    const remove = (): void => rmSync(this.home, { recursive: true, force: true });
    onTestFinished(() => vi.waitFor(remove, { timeout: 30_000 }));
    this.write(this.settings, `${settings}\n${BASE_SETTINGS}`);
    this.write(join(this.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    for (const [path, text] of Object.entries({ "README.md": "# Harbor\n", ...files }))
      this.write(path, text);
    this.git("init", "--initial-branch=main");
    this.git("add", ".");
    this.git("commit", "--message=Start");
  }

  /** `path` is absolute, or relative to the project. */
  write(path: string, text: string): void {
    const file = resolve(this.project, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }

  read(path: string): string | undefined {
    const file = resolve(this.project, path);
    return existsSync(file) ? readFileSync(file, "utf8") : undefined;
  }

  git(...args: string[]): string {
    return execFileSync("git", args, { cwd: this.project, env: this.env, encoding: "utf8" });
  }
}
