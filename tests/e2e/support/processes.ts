import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";

/** One of Tiller's own programs. */
export function binary(name: string): string {
  const folder = process.env.TILLER_BIN_DIR ?? join(import.meta.dirname, "../../../target/debug");
  const path = resolve(folder, name);
  if (!existsSync(path)) throw new Error(`${path} is missing. Build it, or set TILLER_BIN_DIR.`);
  return path;
}

/** The first of these programs that is on the `PATH`. */
export function installed(...names: string[]): string {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const found = names
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  if (!found) throw new Error(`Install ${names[0]}: it is not on the PATH.`);
  return found;
}

/** A program, and all that it starts, which end with the test. */
export class Program {
  readonly child: ChildProcess;
  private readonly exited: Promise<unknown>;
  private errors = "";

  constructor(path: string, args: string[], options: SpawnOptions = {}) {
    this.child = spawn(path, args, { ...options, detached: true });
    this.exited = once(this.child, "exit");
    this.child.stderr?.on("data", (chunk) => {
      this.errors += chunk;
    });
    onTestFinished(async ({ task }) => {
      if (task.result?.state === "fail" && this.errors) console.error(`${path}:\n${this.errors}`);
      await this.kill();
    });
  }

  /** The first match of `pattern` in what it prints. */
  async printed(pattern: RegExp): Promise<string> {
    const output = this.child.stdout as NodeJS.ReadableStream;
    for await (const line of createInterface(output)) {
      const found = pattern.exec(line)?.[0];
      if (!found) continue;
      output.resume();
      return found;
    }
    throw new Error(`${this.child.spawnfile} ended without printing ${pattern}:\n${this.errors}`);
  }

  /** Ends it as a crash would. */
  async kill(): Promise<void> {
    const { pid, exitCode, signalCode } = this.child;
    if (pid && exitCode === null && signalCode === null) process.kill(-pid, "SIGKILL");
    await this.exited;
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
