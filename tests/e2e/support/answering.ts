import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { Call } from "./model";

/** Serves on loopback until the test ends, and gives the origin. */
export async function serve(
  handle: (request: IncomingMessage, response: ServerResponse) => unknown,
): Promise<string> {
  const server = createServer(handle);
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A request as a test reads it: all that it says, and how many replies it holds already. */
export type Asked = { instructions: string; said: string; replies: number };
export type Answering = (asked: Asked) => string | Call[] | Promise<string | Call[]>;

type Message = { role: string; content: unknown };

let callsMade = 0;

function deltaOf(answer: string | Call[]): object {
  if (typeof answer === "string") return { delta: { content: answer }, finish_reason: "stop" };
  const tool_calls = answer.map(([name, input], index) => ({
    index,
    id: `a${++callsMade}`,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  return { delta: { tool_calls }, finish_reason: "tool_calls" };
}

/** A model that answers by what it is asked, for sessions that run at once, in no fixed order. */
export async function answeringModel(answer: Answering): Promise<string> {
  const origin = await serve(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    // Tiller may be killed while it sends.
    const body = await json(request).catch(() => undefined);
    if (!body) return response.destroy();
    const [first, ...rest] = (body as { messages: Message[] }).messages;
    const choice = await answer({
      instructions: JSON.stringify(first),
      said: JSON.stringify(rest),
      replies: rest.filter(({ role }) => role === "assistant").length,
    });
    const chunk = {
      choices: [deltaOf(choice)],
      usage: { prompt_tokens: 1200, completion_tokens: 80 },
    };
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  return `${origin}/v1`;
}

/** Something that an answer waits for, until the test lets it go. */
export function hold(): { held: Promise<void>; release(): void } {
  let release = (): void => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  return { held, release };
}
