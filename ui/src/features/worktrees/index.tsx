import { GitBranch, GitMerge, List, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import type { Session, WorktreeRef } from "@/api/generated";
import { isPersons } from "@/api/sessions";
import { navigate } from "@/app/navigation";
import { eventRow, type Feature, type SessionProps } from "@/app/registry";
import { Button } from "@/components/Button";
import { deferred, deferredAction } from "@/components/deferred";
import { EventLine } from "@/components/EventLine";
import { Menu, MenuItem } from "@/components/Menu";
import { makeWorktree, startInWorktree, WorktreeOption } from "./start";
import { t } from "./strings";

const mergeWorktree = deferredAction(() => import("./MergeDialog"), "mergeWorktree");
const removeWorktree = deferredAction(() => import("./remove"), "removeWorktree");

function worktreeOf({ workspace, checkout }: Session): WorktreeRef | undefined {
  return checkout ? { workspace, name: checkout.worktree } : undefined;
}

function merge(session: Session | undefined): void {
  const worktree = session && worktreeOf(session);
  if (worktree) mergeWorktree(worktree, session.title);
}

function WorktreeMenu({ session }: SessionProps): ReactNode {
  const worktree = worktreeOf(session);
  if (!worktree) return null;
  const trigger = (
    <Button
      variant="ghost"
      icon={GitBranch}
      aria-label={t("chip", { name: worktree.name })}
      className="min-w-8 shrink!"
    >
      <span className="max-w-40 truncate">{worktree.name}</span>
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      <MenuItem icon={GitMerge} onSelect={() => merge(session)}>
        {t("merge-open")}
      </MenuItem>
      <MenuItem icon={List} onSelect={() => navigate("worktrees", session.workspace)}>
        {t("all")}
      </MenuItem>
      <MenuItem icon={Trash2} onSelect={() => removeWorktree(worktree)}>
        {t("remove")}
      </MenuItem>
    </Menu>
  );
}

function Mark({ session: { checkout } }: SessionProps): ReactNode {
  if (!checkout) return null;
  return (
    <GitBranch
      role="img"
      aria-label={t("chip", { name: checkout.worktree })}
      className="size-3.5 text-muted"
    />
  );
}

function MergeButton({ session }: SessionProps): ReactNode {
  if (!session.checkout) return null;
  return (
    <Button icon={GitMerge} onClick={() => merge(session)}>
      {t("merge-open")}
    </Button>
  );
}

export default {
  pages: [
    {
      id: "worktrees",
      order: 30,
      Component: deferred(() => import("./WorktreesPage"), "WorktreesPage"),
      nav: { label: t("title"), hint: t("nav"), icon: GitBranch, place: "more" },
    },
  ],
  preparers: [makeWorktree],
  startOptions: [{ id: "worktree", order: 10, Component: WorktreeOption }],
  sessionHeader: [{ id: "worktree", order: 10, Component: WorktreeMenu }],
  sessionMarks: [{ id: "worktree", Component: Mark }],
  reviewActions: [{ id: "merge", order: 20, Component: MergeButton }],
  workspaceMenu: [
    {
      id: "worktree",
      order: 5,
      Component: ({ workspace }) =>
        !workspace.missing && (
          <MenuItem icon={GitBranch} onSelect={() => startInWorktree(workspace.path)}>
            {t("new")}
          </MenuItem>
        ),
    },
  ],
  eventRows: [
    eventRow(
      "checked_out",
      ({ event: { checkout }, session }) =>
        (checkout || isPersons(session)) && (
          <EventLine icon={GitBranch}>
            {checkout ? t("entered", { name: checkout.worktree }) : t("left")}
          </EventLine>
        ),
    ),
  ],
  actions: [
    {
      id: "worktree.merge",
      label: t("merge-action"),
      icon: GitMerge,
      when: (session) => Boolean(session?.checkout),
      run: merge,
    },
  ],
  slashCommands: [
    {
      name: "merge",
      description: t("merge-action"),
      when: ({ session }) => Boolean(session?.checkout),
      run: ({ session }) => merge(session),
    },
  ],
} satisfies Feature;
