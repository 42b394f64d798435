import { useOperation } from "@/api/client";

/** The branch that a project with worktrees has checked out. Git tells nobody of a switch. */
export function useProjectBranch(workspace: string): string | undefined {
  const worktrees = useOperation("worktree/list", { workspace }, { staleTime: 0 }).data;
  return worktrees?.[0]?.project_branch ?? undefined;
}
