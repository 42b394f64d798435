import type { Operations } from "../../../ui/src/api/generated";
import type { Machine } from "./machine";
import { binary, Program } from "./processes";

const TOKEN = "token-of-the-tests";

/** `tiller serve` on a machine. */
export class Server {
  /** The address that it printed, token and all. */
  url = "";
  private program?: Program;

  private constructor(private readonly machine: Machine) {}

  static async start(machine: Machine): Promise<Server> {
    const server = new Server(machine);
    await server.start();
    return server;
  }

  /** Starts it, on the port that it had before if it ran before. `wrapper` starts it in turn. */
  async start(wrapper: string[] = []): Promise<void> {
    const port = this.url ? new URL(this.url).port : "0";
    const env = { ...this.machine.env, TILLER_TOKEN: TOKEN };
    const [program = "", ...args] = [...wrapper, binary("tiller"), "serve", "--port", port];
    this.program = new Program(program, args, {
      env,
      cwd: this.machine.home,
    });
    this.url = await this.program.printed(/http\S+/);
  }

  async kill(): Promise<void> {
    await this.program?.kill();
  }

  async call<Name extends keyof Operations>(
    name: Name,
    input: Operations[Name]["input"],
  ): Promise<Operations[Name]["output"]> {
    const response = await fetch(new URL(`/api/${name}`, this.url), {
      method: "POST",
      headers: { Authorization: `Bearer ${TOKEN}`, "Content-Type": "application/json" },
      body: JSON.stringify(input),
    });
    if (!response.ok) throw new Error(`${name}: ${await response.text()}`);
    return response.json() as Promise<Operations[Name]["output"]>;
  }
}
