import { PanelRight } from "lucide-react";
import { Tabs } from "radix-ui";
import type { ReactNode } from "react";
import { keysFor } from "@/app/actions";
import { showPanel, togglePanel, useLayout, usePanel } from "@/app/layout";
import { contributions, type SessionProps } from "@/app/registry";
import { IconButton } from "@/components/Button";
import { SidePane } from "@/components/SidePane";
import { Boundary } from "@/components/States";
import { t } from "./strings";

export function SidePanel({ session }: SessionProps): ReactNode {
  const side = usePanel();
  const width = useLayout((layout) => layout.panelWidth);
  const chosen = useLayout((layout) => layout.panelTab);
  // biome-ignore lint/correctness/useHookAtTopLevel: the list of panels never changes
  const panels = contributions("panels").filter(({ useShown }) => useShown?.(session) ?? true);
  const panel = panels.find(({ id }) => id === chosen) ?? panels[0];
  if (!panel) return null;
  return (
    <SidePane
      {...side}
      side="right"
      width={width}
      limits={[300, 1000]}
      onResize={(panelWidth) => useLayout.setState({ panelWidth })}
      onClose={togglePanel}
    >
      <Tabs.Root
        value={panel.id}
        onValueChange={showPanel}
        className="flex min-h-0 flex-1 flex-col"
      >
        <div className="flex h-11 shrink-0 items-center gap-1 border-b pr-2.5 pl-2">
          <Tabs.List
            aria-label={t("panel")}
            className="flex flex-1 gap-0.5 overflow-x-auto [scrollbar-width:none]"
          >
            {panels.map(({ id, label }) => (
              <Tabs.Trigger
                key={id}
                value={id}
                className="h-7 shrink-0 rounded-control px-2 font-medium text-muted transition-colors hover:text-ink aria-selected:bg-selected aria-selected:text-ink"
              >
                {label}
              </Tabs.Trigger>
            ))}
          </Tabs.List>
          <IconButton
            icon={PanelRight}
            label={t("panel-hide")}
            keys={keysFor("panel.toggle")}
            onClick={togglePanel}
          />
        </div>
        <Tabs.Content
          key={panel.id}
          value={panel.id}
          tabIndex={-1}
          className="flex min-h-0 flex-1 flex-col outline-none"
        >
          <Boundary>
            <panel.Component session={session} />
          </Boundary>
        </Tabs.Content>
      </Tabs.Root>
    </SidePane>
  );
}
