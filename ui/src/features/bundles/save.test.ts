import { expect, test, vi } from "vitest";
import { saveSession } from "./save";

const host = vi.hoisted(() => ({ call: vi.fn(), pickFileToSave: vi.fn() }));
vi.mock("@/api/transport", () => ({ host }));

test("the window writes only the file that the system's dialog gave", async () => {
  host.pickFileToSave.mockResolvedValueOnce(null);
  expect(await saveSession("ses_1", "markdown")).toBeNull();
  expect(host.pickFileToSave).toHaveBeenCalledWith("ses_1.md");
  expect(host.call).not.toHaveBeenCalled();

  host.pickFileToSave.mockResolvedValueOnce("/notes/a.md");
  await saveSession("ses_1", "markdown");
  const input = { session: "ses_1", format: "markdown", path: "/notes/a.md", force: true };
  expect(host.call).toHaveBeenCalledWith("session/export", input, undefined);
});
