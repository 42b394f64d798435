import { QueryObserver } from "@tanstack/react-query";
import { expect, test, vi } from "vitest";
import { operationQuery } from "./client";
import type { Session, Signal } from "./generated";
import { cacheOf, LOCAL } from "./machines";
import { followEngine } from "./signals";

const queryClient = cacheOf(LOCAL);

const engine = vi.hoisted(() => ({ calls: [] as string[], send: (_: Signal[]): void => {} }));

vi.mock("./transport", () => ({
  host: {
    call: async (name: string) => engine.calls.push(name),
    subscribe(onSignals: (signals: Signal[]) => void) {
      engine.send = onSignals;
    },
  },
}));

/** The operations that are read because of what `happen` does. */
async function readAfter(happen: () => void): Promise<string[]> {
  await expect.poll(() => queryClient.isFetching()).toBe(0);
  engine.calls.length = 0;
  happen();
  await expect.poll(() => engine.calls).not.toEqual([]);
  return [...engine.calls];
}

test("only the queries that declare a cause are read again", async () => {
  followEngine();
  const onScreen = [
    new QueryObserver(queryClient, operationQuery("rule/list", {})),
    new QueryObserver(queryClient, operationQuery("workspace/list", {})),
    new QueryObserver(queryClient, operationQuery("goal/get", { session: "a" })),
    new QueryObserver(queryClient, operationQuery("message/list", { session: "a" })),
    new QueryObserver(queryClient, operationQuery("message/list", { session: "b" })),
  ];
  for (const observer of onScreen) observer.subscribe(() => {});

  const rules: Signal = { kind: "changed", topics: ["rules", "bots"] };
  expect(await readAfter(() => engine.send([rules]))).toEqual(["rule/list"]);
  const grown: Signal = {
    kind: "session",
    session: { id: "a", last_seq: 2, status: "running" } as Session,
  };
  expect(await readAfter(() => engine.send([grown]))).toEqual(["message/list"]);
  const back = () => dispatchEvent(new Event("focus"));
  expect(await readAfter(back)).toEqual(["workspace/list", "goal/get"]);
});
