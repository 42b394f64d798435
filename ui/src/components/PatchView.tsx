import type { ReactNode } from "react";
import type { PatchedFile } from "@/api/generated";
import { common } from "@/lib/strings";
import { relativePath } from "@/lib/text";
import { DiffStat, DiffView } from "./DiffView";
import { Exact } from "./Exact";

export function patchedName({ path, old_path }: PatchedFile, folder: string): string {
  const name = relativePath(path, folder);
  return old_path ? `${relativePath(old_path, folder)} → ${name}` : name;
}

export function PatchStat({ files }: { files: PatchedFile[] }): ReactNode {
  const sum = (side: "added" | "removed") =>
    files.reduce((lines, { diff }) => lines + diff[side], 0);
  return <DiffStat added={sum("added")} removed={sum("removed")} />;
}

/** Each file's diff under its name. The parent scrolls, and the name stays in sight. */
export function PatchView({ files, folder }: { files: PatchedFile[]; folder: string }): ReactNode {
  return files.map((file) => (
    <div key={file.path} className="border-t first:border-t-0">
      <div className="sticky top-0 z-10 flex items-center gap-2 bg-panel px-3 py-1">
        <span className="code min-w-0 flex-1 wrap-anywhere">
          <Exact text={patchedName(file, folder)} />
        </span>
        {file.kind !== "modified" && (
          <span className="text-detail text-muted">{common(`patch-${file.kind}`)}</span>
        )}
        {file.diff.hunks.length > 0 && <DiffStat {...file.diff} />}
      </div>
      {file.diff.hunks.length > 0 && <DiffView diff={file.diff} path={file.path} />}
    </div>
  ));
}
