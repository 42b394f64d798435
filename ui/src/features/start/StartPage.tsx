import { type ReactNode, useEffect } from "react";
import { useOperation } from "@/api/client";
import type { Session, Workspace } from "@/api/generated";
import { keyOn, shownMachine } from "@/api/machines";
import { lastUsed, useSessions } from "@/api/sessions";
import { deferred } from "@/components/deferred";
import { PageHeader } from "@/components/Page";
import { Loaded } from "@/components/States";
import { useDefaultModel } from "@/features/providers/model";
import { askTrust } from "@/features/workspaces/TrustDialog";
import { NewSession } from "./NewSession";
import { t } from "./strings";

const FirstRun = deferred(() => import("./FirstRun"), "FirstRun");

/** The first of the `wanted` folders that is open, or else the one worked in last. */
function workspaceFor(
  open: Workspace[],
  sessions: Session[],
  wanted: unknown[],
): Workspace | undefined {
  const usable = open.filter(({ missing }) => !missing);
  const recent = lastUsed(sessions)?.workspace;
  const found = [...wanted, recent].map((path) => usable.find((each) => each.path === path));
  return found.find(Boolean) ?? usable[0];
}

const askedAbout = new Set<string>();

/** Where a session starts. Until there are a model and a folder, it asks for those. */
export function StartPage({ param }: { param?: string }): ReactNode {
  const workspaces = useOperation("workspace/list", {});
  const startedIn = useOperation("app/info", {}).data?.workspace;
  const settled = useOperation("settings/get", {}).isFetched;
  const sessions = useSessions().data ?? [];
  const model = useDefaultModel();
  const workspace = workspaceFor(workspaces.data ?? [], sessions, [param, startedIn]);
  // A folder that was opened a moment ago is not on the list yet.
  const awaited = workspaces.isFetching && param !== undefined && workspace?.path !== param;

  useEffect(() => {
    if (awaited || workspace?.trusted !== null) return;
    const key = keyOn(shownMachine(), workspace.path);
    if (askedAbout.has(key)) return;
    askedAbout.add(key);
    askTrust(workspace);
  }, [awaited, workspace]);

  return (
    <>
      <PageHeader title={t(model && workspace ? "title" : "first-run")} />
      {settled && (
        <Loaded query={workspaces}>
          {(all) =>
            model && workspace ? (
              <NewSession key={workspace.path} workspace={workspace} workspaces={all} />
            ) : (
              <FirstRun model={model} workspace={workspace} />
            )
          }
        </Loaded>
      )}
    </>
  );
}
