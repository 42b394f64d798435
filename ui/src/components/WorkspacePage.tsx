import { Folder } from "lucide-react";
import { Fragment, type ReactNode, useEffect } from "react";
import { useOperation } from "@/api/client";
import type { Workspace } from "@/api/generated";
import { lastUsed, useSessions } from "@/api/sessions";
import { asChoices, useUsableWorkspaces } from "@/api/workspaces";
import { redirect } from "@/app/navigation";
import { common } from "@/lib/strings";
import { Select } from "./Form";
import { PageHeader } from "./Page";
import { EmptyState, Loaded } from "./States";

/** A page about one workspace: the one in its address, or else the one that was worked in last. */
export function WorkspacePage(props: {
  page: string;
  param?: string;
  title: string;
  children(workspace: Workspace): ReactNode;
}): ReactNode {
  const query = useOperation("workspace/list", {});
  const sessions = useSessions().data;
  const workspaces = useUsableWorkspaces();
  const wanted = props.param ?? lastUsed(sessions ?? [])?.workspace;
  const workspace = workspaces.find(({ path }) => path === wanted) ?? workspaces[0];
  const unnamed = sessions && !props.param ? workspace?.path : undefined;
  // Work that goes on elsewhere must not switch the page under the person.
  useEffect(() => {
    if (unnamed) redirect(props.page, unnamed);
  }, [props.page, unnamed]);
  return (
    <>
      <PageHeader title={props.title}>
        {workspace && workspaces.length > 1 && (
          <Select
            label={common("workspace")}
            value={workspace.path}
            choices={asChoices(workspaces)}
            onChange={(path) => redirect(props.page, path)}
          />
        )}
      </PageHeader>
      <Loaded query={query}>
        {() =>
          workspace ? (
            <Fragment key={workspace.path}>{props.children(workspace)}</Fragment>
          ) : (
            <EmptyState icon={Folder}>{common("no-workspace")}</EmptyState>
          )
        }
      </Loaded>
    </>
  );
}
