import { QueryClientProvider } from "@tanstack/react-query";
import { renderHook, waitFor } from "@testing-library/react";
import { expect, test, vi } from "vitest";
import type { Session, SessionStatus } from "./generated";
import { cacheOf, LOCAL } from "./machines";
import { rememberSession, useSession, useSessions } from "./sessions";

const queryClient = cacheOf(LOCAL);

const asked = vi.hoisted(() => new Map<string, (answer: unknown) => void>());

vi.mock("./transport", () => ({
  host: { call: (operation: string) => new Promise((answer) => asked.set(operation, answer)) },
}));

function session(id: string, last_seq: number, status: SessionStatus): Session {
  return { id, last_seq, status, position: last_seq, purpose: { kind: "person" } } as Session;
}

test("an answer that a signal overtook does not bring back the older state", async () => {
  const { result } = renderHook(() => ({ all: useSessions().data, one: useSession("a").data }), {
    wrapper: (props) => <QueryClientProvider client={queryClient} {...props} />,
  });
  const [before, after] = [session("a", 3, "running"), session("a", 5, "done")];
  const made = session("b", 1, "new");
  rememberSession(after);
  rememberSession(made);
  asked.get("session/get")?.(before);
  asked.get("session/list")?.([before]);

  await waitFor(() => expect(result.current.all).toBeDefined(), { timeout: 30_000 });
  expect(result.current).toEqual({ all: [after, made], one: after });
});
