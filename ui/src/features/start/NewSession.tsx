import { ChevronDown, Folder, FolderPlus } from "lucide-react";
import type { ReactNode } from "react";
import type { Workspace } from "@/api/generated";
import { redirect } from "@/app/navigation";
import { type ComposerTarget, contributions } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { Button } from "@/components/Button";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { Composer } from "@/features/composer/Composer";
import { useStartOptions } from "@/features/composer/startOptions";
import { SandboxWarning } from "@/features/safety/SandboxStatus";
import { chooseWorkspace } from "@/features/workspaces/open";
import { t } from "./strings";

export function NewSession(props: { workspace: Workspace; workspaces: Workspace[] }): ReactNode {
  const { workspace, workspaces } = props;
  const options = useStartOptions();
  const target: ComposerTarget = {
    workspace: workspace.path,
    options,
    setOptions: (changes) => useStartOptions.setState(changes),
  };
  const trigger = (
    <Button variant="ghost" icon={Folder} title={workspace.path}>
      {workspace.name}
      <ChevronDown className="size-3.5" />
    </Button>
  );
  return (
    <>
      <SandboxWarning />
      <div className="min-h-0 flex-1 overflow-y-auto">
        <div className="column flex flex-col gap-2 pt-[22vh] pb-6">
          <h2 className="px-3 pb-2 text-title font-semibold tracking-tight wrap-anywhere">
            {t("prompt", { name: workspace.name })}
          </h2>
          <Composer target={target} />
          <div className="flex flex-wrap items-center gap-0.5 px-1.5">
            <Menu trigger={trigger}>
              {workspaces
                .filter(({ missing }) => !missing)
                .map(({ path, name }) => (
                  <MenuItem
                    key={path}
                    hint={path}
                    checked={path === workspace.path}
                    onSelect={() => redirect("home", path)}
                  >
                    {name}
                  </MenuItem>
                ))}
              <MenuSeparator />
              <MenuItem icon={FolderPlus} onSelect={chooseWorkspace}>
                {t("folder")}
              </MenuItem>
            </Menu>
            <Slots of={contributions("startOptions")} with={{ target }} />
          </div>
        </div>
      </div>
    </>
  );
}
