import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { serve } from "./support/answering";
import { App } from "./support/app";
import { prose } from "./support/history";
import type { Server } from "./support/server";
import { longestStall, printFigures } from "./support/stall";

const SHORT = 50;
const LONG = 5000;
const IMAGES = 200;
const DIFF_LINES = 20_000;
const QUESTIONS_A_TURN = 25;
const ROUNDS = 11;
const LAST_ANSWER = "That is all.";

/** A model that keeps no request, where the scripted one would keep 2,500 ever longer ones. */
async function forgetfulModel(beforeReply: () => Promise<void>): Promise<string> {
  const chunk = {
    choices: [{ delta: { content: `${prose(2)}${LAST_ANSWER}` }, finish_reason: "stop" }],
    usage: { prompt_tokens: 100, completion_tokens: 100 },
  };
  const origin = await serve(async (request, response) => {
    await once(request.resume(), "end");
    if (request.method !== "POST") return response.writeHead(404).end();
    await beforeReply();
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  return `${origin}/v1`;
}

/** A session made by the real loop: half its messages are questions, and some hold an image. */
async function history({ server, machine }: App, messages: number): Promise<string> {
  const base64 = readFileSync(join(import.meta.dirname, "../../icons/32x32.png"), "base64");
  const image = await server.call("image/store", { base64 });
  let left = messages / 2;

  // Most questions steer the running turn, which is much quicker than a turn for each.
  async function ask(): Promise<void> {
    if (left === 0) return;
    const images = left % 12 === 0 && left / 12 <= IMAGES ? [image] : [];
    const delivery = left % QUESTIONS_A_TURN === 0 ? "queue" : "steer";
    const text = `${left--} questions are left.`;
    await server.call("message/send", { session, text, images, delivery });
  }
  const base_url = await forgetfulModel(ask);
  const { id: session } = await server.call("session/create", {
    workspace: machine.project,
    mode: "plan",
    model: { kind: "endpoint", base_url, model: "forgetful", protocol: "chat" },
  });
  await ask();
  await vi.waitUntil(
    async () => {
      const { status } = await server.call("session/get", { session });
      expect(status).not.toBe("failed");
      return left === 0 && status === "done";
    },
    { timeout: 1_200_000, interval: 1000 },
  );
  await server.call("session/update", {
    session,
    changes: { model: { kind: "role", role: "default" } },
  });
  expect(await countMessages(server, session)).toBe(messages);
  return session;
}

async function countMessages(server: Server, session: string, after = 0): Promise<number> {
  const { events, more } = await server.call("session/events", { session, after, limit: 1000 });
  const messages = events.filter(({ type }) => type === "user_message" || type === "model_replied");
  return messages.length + (more ? await countMessages(server, session, events.at(-1)?.seq) : 0);
}

/** From the change of address to the frame after the last answer is in sight. */
async function timeToOpen(app: App, session: string): Promise<number> {
  await app.goTo("inbox");
  await app.page.getByText("Nothing waits for you.").waitFor();
  return app.page.evaluate(
    async ([session, text]) => {
      const frame = () => new Promise(requestAnimationFrame);
      const inSight = (element: Element) => element.getBoundingClientRect().bottom < innerHeight;
      const start = performance.now();
      location.assign(`#/session/${session}`);
      for (;;) {
        await frame();
        const last = [...document.querySelectorAll("article")].at(-1);
        if (last?.textContent?.endsWith(text) && inSight(last)) break;
      }
      await frame();
      return performance.now() - start;
    },
    [session, LAST_ANSWER] as const,
  );
}

/** Streams a long reply. It waits on the engine, since looking at the page would load it. */
async function stream({ server, model }: App, session: string): Promise<void> {
  const code = `\`\`\`rust\n${'let tide = table.at(now).expect("a tide");\n'.repeat(40)}\`\`\`\n\n`;
  await model.add({ text: prose(20) + code + prose(20), delay_ms: 3 });
  const { last_seq } = await server.call("session/get", { session });
  await server.call("message/send", { session, text: "Tell me more." });
  await vi.waitUntil(
    async () => {
      const { events } = await server.call("session/events", { session, after: last_seq });
      const end = events.find((event) => event.type === "turn_finished");
      if (end?.error) throw new Error(JSON.stringify(end.error));
      return end;
    },
    { timeout: 300_000, interval: 250 },
  );
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

test("a long session opens as fast as a short one, and streams without a stall", {
  timeout: 1_800_000,
}, async () => {
  const app = await App.start();
  const { page, machine } = app;
  await page.goto("about:blank");
  const short = await history(app, SHORT);
  const long = await history(app, LONG);
  machine.write("tides.txt", "high water at noon\n".repeat(DIFF_LINES));
  await page.goto(app.server.url);

  const times = { short: [] as number[], long: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    times.short.push(await timeToOpen(app, short));
    times.long.push(await timeToOpen(app, long));
  }
  const opening = { short: median(times.short), long: median(times.long) };

  const following = await longestStall(page, () => stream(app, long));
  await app.transcript.hover();
  const scrolling = await longestStall(page, async () => {
    const streaming = stream(app, long);
    for (let turn = 0; turn < 60; turn++) {
      await page.mouse.wheel(0, -400);
      await page.waitForTimeout(50);
    }
    await streaming;
  });
  await app.goTo(`session/${short}`);
  const elsewhere = await longestStall(page, () => stream(app, long));

  const figures = {
    [`open ${SHORT} messages (ms)`]: opening.short,
    [`open ${LONG} messages (ms)`]: opening.long,
    "ratio (at most 1.5)": opening.long / opening.short,
    "longest stall, following a stream (ms, at most 100)": following,
    "longest stall, scrolling up meanwhile (ms)": scrolling,
    "longest stall, in another session (ms)": elsewhere,
  };
  printFigures(figures);
  expect(opening.long / opening.short).toBeLessThanOrEqual(1.5);
  expect(Math.max(following, scrolling, elsewhere)).toBeLessThanOrEqual(100);
});
