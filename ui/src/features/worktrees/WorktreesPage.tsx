import {
  ClipboardCopy,
  Ellipsis,
  GitBranch,
  GitMerge,
  MessageSquare,
  Plus,
  Trash2,
} from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Workspace, Worktree } from "@/api/generated";
import { titleOf, useSessions } from "@/api/sessions";
import { href, navigate } from "@/app/navigation";
import { Button, IconButton } from "@/components/Button";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { PageBody, Row, Rows, Section } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { Badge } from "@/components/Status";
import { toastError } from "@/components/Toasts";
import { WorkspacePage } from "@/components/WorkspacePage";
import { Comparisons } from "@/features/attempts/Comparisons";
import { UndoHistoryButton } from "@/features/changes/UndoHistoryButton";
import { mergeWorktree, sessionIn } from "./MergeDialog";
import { removeWorktree } from "./remove";
import { startInWorktree } from "./start";
import { t } from "./strings";

export function WorktreesPage({ param }: { param?: string }): ReactNode {
  return (
    <WorkspacePage page="worktrees" param={param} title={t("title")}>
      {(workspace) => (
        <PageBody>
          <Project workspace={workspace} />
        </PageBody>
      )}
    </WorkspacePage>
  );
}

function Project({ workspace: { path, name } }: { workspace: Workspace }): ReactNode {
  const list = useOperation("worktree/list", { workspace: path }, { staleTime: 0 });
  const start = (
    <div className="flex flex-wrap justify-center gap-2">
      <UndoHistoryButton workspace={path} />
      <Button icon={Plus} onClick={() => startInWorktree(path)}>
        {t("new")}
      </Button>
    </div>
  );
  return (
    <Loaded query={list}>
      {(worktrees) =>
        worktrees.length === 0 ? (
          <EmptyState icon={GitBranch} action={start}>
            {t("none", { name })}
          </EmptyState>
        ) : (
          <>
            <Section title={name} description={t("hint")} action={start}>
              <Rows>
                {worktrees.map((worktree) => (
                  <WorktreeRow key={worktree.name} workspace={path} worktree={worktree} />
                ))}
              </Rows>
              <p className="text-detail text-muted">{t("setup")}</p>
            </Section>
            <Comparisons workspace={path} />
          </>
        )
      }
    </Loaded>
  );
}

function WorktreeRow({
  workspace,
  worktree,
}: {
  workspace: string;
  worktree: Worktree;
}): ReactNode {
  const { name, path, branch, ahead, behind, dirty, missing, in_use } = worktree;
  const session = useSessions().data?.find(({ id }) => id === worktree.sessions[0]);
  const reference = { workspace, name };
  const title = (
    <span className="flex flex-wrap items-center gap-1.5">
      <span className="mr-0.5">{name}</span>
      {missing && <Badge tone="failed">{t("missing")}</Badge>}
      {in_use && <Badge tone="accent">{t("in-use")}</Badge>}
      {dirty && !missing && <Badge>{t("dirty")}</Badge>}
      {ahead > 0 && <Badge>{t("ahead", { count: ahead })}</Badge>}
      {behind > 0 && <Badge>{t("behind", { count: behind })}</Badge>}
    </span>
  );
  const description = (
    <span className="block pt-0.5">
      {branch || t("detached")}
      {session && " · "}
      {session && (
        <a href={href("session", session.id)} className="text-accent hover:underline">
          {titleOf(session)}
        </a>
      )}
    </span>
  );
  const open = () => sessionIn(reference).then((id) => navigate("session", id), toastError);
  return (
    <Row icon={<GitBranch className="text-muted" />} title={title} description={description}>
      {!missing && (
        <Button icon={GitMerge} onClick={() => mergeWorktree(reference, session?.title)}>
          {t("merge-open")}
        </Button>
      )}
      <Menu align="end" trigger={<IconButton icon={Ellipsis} label={t("menu", { name })} />}>
        {!missing && (
          <>
            <MenuItem icon={MessageSquare} onSelect={open}>
              {t("open")}
            </MenuItem>
            <MenuItem
              icon={ClipboardCopy}
              onSelect={() => navigator.clipboard.writeText(path).catch(toastError)}
            >
              {t("copy-path")}
            </MenuItem>
            <MenuSeparator />
          </>
        )}
        <MenuItem icon={Trash2} onSelect={() => removeWorktree(reference)}>
          {t("remove")}
        </MenuItem>
      </Menu>
    </Row>
  );
}
