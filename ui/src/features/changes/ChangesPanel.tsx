import { FileDiff, GitBranch } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import type { Changes } from "@/api/generated";
import type { SessionProps } from "@/app/registry";
import { Button } from "@/components/Button";
import { DiffStat } from "@/components/DiffView";
import { EmptyState, Loaded } from "@/components/States";
import { common } from "@/lib/strings";
import { ChangedFile } from "./ChangedFile";
import { t } from "./strings";

const OPEN_AT_FIRST = 5;
const PAGE = 100;

export function ChangesPanel({ session }: SessionProps): ReactNode {
  // The person's own editor changes files too.
  const changes = useOperation("changes/list", { session: session.id }, { staleTime: 0 });
  return <Loaded query={changes}>{(data) => <Files session={session} changes={data} />}</Loaded>;
}

function Files({ session, changes }: SessionProps & { changes: Changes }): ReactNode {
  const { repository, branch, files } = changes;
  const [limit, setLimit] = useState(PAGE);
  if (files.length === 0)
    return <EmptyState icon={FileDiff}>{t(repository ? "none" : "noRepository")}</EmptyState>;

  const total = (side: "added" | "removed"): number =>
    files.reduce((sum, file) => sum + file[side], 0);
  return (
    <>
      <div className="flex h-9 shrink-0 items-center gap-2 border-b px-4">
        <span className="shrink-0">{t("files", { count: files.length })}</span>
        <DiffStat added={total("added")} removed={total("removed")} />
        {branch && (
          <span className="ml-auto flex min-w-0 items-center gap-1 text-detail text-muted">
            <GitBranch className="size-3.5" />
            <span className="truncate">{branch}</span>
          </span>
        )}
      </div>
      <div className="relative min-h-0 flex-1 overflow-y-auto">
        {files.slice(0, limit).map((file, index) => (
          <ChangedFile
            key={file.path}
            session={session}
            file={file}
            openAtFirst={index < OPEN_AT_FIRST}
          />
        ))}
        {files.length > limit && (
          <Button className="m-3" onClick={() => setLimit(limit + PAGE)}>
            {common("more")}
          </Button>
        )}
      </div>
    </>
  );
}
