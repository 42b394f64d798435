import type { Locator } from "playwright-core";
import { vi } from "vitest";
import type { App } from "./app";
import { PATIENCE_MS } from "./chromium";

export function prose(paragraphs: number): string {
  const sentence = "The tide comes in **twice a day**, and `harbor` keeps a table of it. ";
  return Array.from(
    { length: paragraphs },
    (_, index) => `Paragraph ${index + 1}: ${sentence.repeat(3)}\n\n`,
  ).join("");
}

/** Makes a session of this many questions and answers, through the real loop. */
export async function grow({ server, model, machine }: App, turns: number): Promise<string> {
  const numbers = Array.from({ length: turns }, (_, index) => index + 1);
  await model.add(...numbers.map((number) => ({ text: `Answer ${number}.` })));
  const { id: session } = await server.call("session/create", { workspace: machine.project });
  for (const number of numbers) {
    await server.call("message/send", { session, text: `Question ${number}.`, delivery: "queue" });
    await vi.waitUntil(
      async () => {
        const { events } = await server.call("session/events", { session, limit: 1 });
        return events[0]?.type === "turn_finished";
      },
      { timeout: PATIENCE_MS, interval: 5 },
    );
  }
  return session;
}

export function distanceFromEnd(scroller: Locator): Promise<number> {
  return scroller.evaluate(
    ({ scrollHeight, scrollTop, clientHeight }) => scrollHeight - scrollTop - clientHeight,
  );
}
