import type { Part } from "@/api/generated";

/** What a person typed in a message, without what they attached. */
export function textOf(parts: Part[]): string {
  return parts.flatMap((part) => (part.kind === "text" ? [part.text] : [])).join("\n\n");
}

/** A path as seen from the workspace. One outside it stays whole. */
export function relativePath(path: string, workspace: string): string {
  if (path === workspace) return ".";
  const inside = path.startsWith(workspace) && /[\\/]/.test(path.charAt(workspace.length));
  return inside ? path.slice(workspace.length + 1) : path;
}

export function baseName(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

/** What comes before the base name, with its last slash. */
export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf(baseName(path)));
}

export function countLines(text: string): number {
  return text.trimEnd().split("\n").length;
}
