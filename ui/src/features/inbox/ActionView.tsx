import type { ReactNode } from "react";
import type { Action } from "@/api/generated";
import { DiffStat, DiffView } from "@/components/DiffView";
import { Exact } from "@/components/Exact";
import { relativePath } from "@/lib/text";

export function subjectOf(action: Action, workspace: string): string {
  switch (action.kind) {
    case "command":
      return action.line;
    case "connect":
      return `${action.host}:${action.port}`;
    default:
      return relativePath(action.path, workspace);
  }
}

/** All of what a call would do: the whole command, or the diff. */
export function ActionView({
  action,
  workspace,
}: {
  action: Action;
  workspace: string;
}): ReactNode {
  const subject = (
    <pre className="code min-w-0 flex-1 whitespace-pre-wrap wrap-anywhere">
      <Exact text={subjectOf(action, workspace)} />
    </pre>
  );
  if (action.kind !== "write")
    return <div className="rounded-control bg-panel px-3 py-2">{subject}</div>;
  return (
    <div className="overflow-hidden rounded-control border">
      <div className="flex items-center gap-2 bg-panel px-3 py-1">
        {subject}
        <DiffStat {...action.diff} />
      </div>
      <div className="max-h-[32vh] overflow-y-auto">
        <DiffView diff={action.diff} path={action.path} />
      </div>
    </div>
  );
}
