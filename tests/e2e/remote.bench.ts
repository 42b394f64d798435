import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { shell } from "./support/model";
import { WithRemote } from "./support/remote";
import { printFigures } from "./support/stall";

const DELAY_MS = 100;
const SESSIONS = 11;
const CUTS = 100;

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

async function untilDone(remote: WithRemote, session: string): Promise<void> {
  async function isDone(): Promise<boolean> {
    const queued = await remote.call("message/list", { session });
    return queued.length === 0 && (await remote.call("session/get", { session })).status === "done";
  }
  await vi.waitUntil(isDone, { timeout: 600_000, interval: 200 });
}

type Call = { start: number; end: number };

/** The longest chain of calls in which each began only once the one before had its answer. */
function roundTrips(calls: Call[]): number {
  const depths: number[] = [];
  for (const { start } of calls) {
    depths.push(1 + Math.max(0, ...depths.filter((_, index) => (calls[index]?.end ?? 0) <= start)));
  }
  return Math.max(0, ...depths);
}

test("opening a session over a slow link", async () => {
  const turn = (number: number) => [
    shell(`echo tide${number} > notes${number}.txt`),
    { text: `Answer ${number}.` },
  ];
  const numbers = [...Array(SESSIONS).keys()];
  const remote = await WithRemote.start({ steps: numbers.flatMap(turn), delayMs: DELAY_MS });
  const { app, there } = remote;
  for (const number of numbers) {
    const { id: session } = await remote.call("session/create", { workspace: there.project });
    await remote.call("message/send", { session, text: `Task ${number}.` });
    await untilDone(remote, session);
  }
  await app.page.setViewportSize({ width: 1440, height: 900 });
  await app.sidebar.getByRole("button", { name: /more/ }).click();

  const figures = [];
  for (const number of numbers) {
    await app.page.evaluate(() => performance.clearResourceTimings());
    const row = app.sidebar.getByTitle(`Task ${number}.`);
    const shown = row.evaluate(async (button: HTMLElement, answer) => {
      const start = performance.now();
      button.click();
      while (!document.querySelector("main")?.textContent?.includes(answer))
        await new Promise(requestAnimationFrame);
      return { start, end: performance.now() };
    }, `Answer ${number}.`);
    const { start, end } = await shown;
    await sleep(15 * DELAY_MS);
    const calls = await app.page.evaluate(() =>
      performance
        .getEntriesByType("resource")
        .filter(({ name }) => name.endsWith("remote/call"))
        .map(({ startTime, duration }) => ({ start: startTime, end: startTime + duration })),
    );
    figures.push({
      ms: end - start,
      toRead: roundTrips(calls.filter((call) => call.end <= end)),
      toSettle: roundTrips(calls),
    });
  }
  printFigures({
    "remote session: conversation shown, median ms": median(figures.map(({ ms }) => ms)),
    "remote session: round trips until then, most": Math.max(
      ...figures.map(({ toRead }) => toRead),
    ),
    "remote session: round trips until all is read, most": Math.max(
      ...figures.map(({ toSettle }) => toSettle),
    ),
  });
});

test("cutting the link", async () => {
  const remote = await WithRemote.start({ steps: [{ text: "Ready." }], delayMs: DELAY_MS });
  const { app, there, host } = remote;
  await app.send("Begin");
  await app.shows("Ready.");
  const session = app.session();
  const numbers = [...Array(CUTS).keys()];
  await app.model.add(
    ...numbers.flatMap((number) => [
      shell(`echo ${number} >> ran.txt`),
      { text: `Ran ${number}.` },
    ]),
  );

  const before = host.network.connections;
  for (const number of numbers) {
    await remote.call("session/get", { session });
    const sent = remote.call("message/send", {
      session,
      text: `Run ${number}.`,
      delivery: "queue",
    });
    // On the message's way there, on its answer's way back, and while its turn streams.
    await sleep((number * 37) % (3 * DELAY_MS));
    host.network.cut();
    await sent;
  }
  await untilDone(remote, session);
  await app.shows(`Ran ${CUTS - 1}.`);

  const { events } = await remote.call("session/events", { session, after: 0, limit: 100_000 });
  const messages = events.filter(({ type }) => type === "user_message").slice(1);
  const said = messages.map((event) => Number(/Run (\d+)/.exec(JSON.stringify(event))?.[1]));
  const ran = (there.read("ran.txt") ?? "").trim().split("\n").map(Number);
  const lost = (found: number[]): number =>
    numbers.filter((number) => !found.includes(number)).length;
  const doubled = (found: number[]): number => found.length - new Set(found).size;
  printFigures({
    "cuts: reconnections": host.network.connections - before,
    "cuts: messages lost": lost(said),
    "cuts: messages doubled": doubled(said),
    "cuts: commands lost": lost(ran),
    "cuts: commands doubled": doubled(ran),
  });
  expect([said, ran]).toEqual([numbers, numbers]);
});
