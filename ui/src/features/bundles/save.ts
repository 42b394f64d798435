import { call } from "@/api/client";
import type { Exported, ExportFormat, SessionId } from "@/api/generated";
import { host } from "@/api/transport";
import { download } from "@/lib/download";

const FILES: Record<ExportFormat, { extension: string; type: string }> = {
  bundle: { extension: "tiller", type: "application/octet-stream" },
  markdown: { extension: "md", type: "text/markdown" },
  atif: { extension: "json", type: "application/json" },
};

/** The window asks where to save it, and a browser downloads it. `null` if the person cancels. */
export async function saveSession(
  session: SessionId,
  format: ExportFormat,
): Promise<Exported | null> {
  const { extension, type } = FILES[format];
  const name = `${session}.${extension}`;
  if (host.pickFileToSave) {
    const path = await host.pickFileToSave(name);
    return path === null ? null : call("session/export", { session, format, path, force: true });
  }
  const { text, omissions } = await call("session/download", { session, format });
  download(name, text, type);
  return { path: name, omissions };
}
