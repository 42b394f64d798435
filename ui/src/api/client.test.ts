import { expect, test, vi } from "vitest";
import { operationQuery, refresh } from "./client";
import { cacheOf, LOCAL } from "./machines";

const queryClient = cacheOf(LOCAL);

const answers = vi.hoisted((): ((answer: unknown) => void)[] => []);

vi.mock("./transport", () => ({
  host: { call: () => new Promise((answer) => answers.push(answer)) },
}));

test("an answer that was asked for before a change is stale, even if nothing shows it yet", async () => {
  const read = queryClient.prefetchQuery(operationQuery("inbox/list", {}));
  await refresh();
  answers[0]?.([]);
  await read;
  await expect.poll(() => queryClient.getQueryState(["inbox/list", {}])?.isInvalidated).toBe(true);
});
