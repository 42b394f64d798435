import type { ReactNode } from "react";
import type { Action } from "@/api/generated";
import { DiffStat, DiffView } from "@/components/DiffView";
import { Exact } from "@/components/Exact";
import { PatchView } from "@/components/PatchView";
import { scrollable } from "@/lib/scrollable";
import { subjectOf } from "./summary";

function particularsOf(action: Action): ReactNode {
  if (action.kind === "write") {
    return action.diff.hunks.length > 0 && <DiffView diff={action.diff} path={action.path} />;
  }
  const text = action.kind === "call" ? action.request : action.kind === "define" && action.source;
  return (
    text && (
      <pre className="code px-3 py-2 whitespace-pre-wrap wrap-anywhere">
        <Exact text={text} />
      </pre>
    )
  );
}

/** All of what a call would do: the whole command, diff, request or script. */
export function ActionView({
  action,
  workspace,
}: {
  action: Action;
  workspace: string;
}): ReactNode {
  if (action.kind === "patch") {
    return (
      <div ref={scrollable} className="max-h-[36vh] overflow-y-auto rounded-control border">
        <PatchView files={action.files} folder={workspace} />
      </div>
    );
  }
  const subject = (
    <pre className="code min-w-0 flex-1 whitespace-pre-wrap wrap-anywhere">
      <Exact text={subjectOf(action, workspace)} />
    </pre>
  );
  const particulars = particularsOf(action);
  if (!particulars) return <div className="rounded-control bg-panel px-3 py-2">{subject}</div>;
  return (
    <div className="overflow-hidden rounded-control border">
      <div className="flex items-center gap-2 bg-panel px-3 py-1">
        {subject}
        {action.kind === "write" && <DiffStat {...action.diff} />}
      </div>
      <div ref={scrollable} className="max-h-[32vh] overflow-y-auto">
        {particulars}
      </div>
    </div>
  );
}
