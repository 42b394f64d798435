import { binary, Program } from "./processes";

/** The answer to one request. `tests/src/bin/scripted-model.rs` describes the fields. */
export type Step = Record<string, unknown>;
export type Call = [tool: string, input: object];

let callsMade = 0;

export function calls(...list: Call[]): Step {
  return {
    calls: list.map(([tool, input]) => ({ id: `c${++callsMade}`, tool, arguments: input })),
  };
}

export function shell(command: string, more: object = {}): Step {
  return calls(["shell", { command, ...more }]);
}

export class Model {
  private constructor(readonly url: string) {}

  static async start(steps: Step[]): Promise<Model> {
    const program = new Program(binary("scripted-model"), []);
    program.child.stdin?.end(JSON.stringify(steps));
    return new Model(await program.printed(/http\S+/));
  }

  async add(...steps: Step[]): Promise<void> {
    await this.control("script", steps);
  }

  /** Lets a `held` reply end. */
  async release(): Promise<void> {
    await this.control("release", null);
  }

  /** The body of each request so far. */
  async requests(): Promise<string[]> {
    const response = await fetch(new URL("/control/requests", this.url));
    const requests = (await response.json()) as { body: unknown }[];
    return requests.map(({ body }) => JSON.stringify(body));
  }

  private async control(name: string, body: unknown): Promise<void> {
    const response = await fetch(new URL(`/control/${name}`, this.url), {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
  }
}
