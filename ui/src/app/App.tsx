import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { useShownMachine } from "@/api/machines";
import { Button } from "@/components/Button";
import { OpenDialog } from "@/components/Dialog";
import { OnMachine } from "@/components/OnMachine";
import { SidePane } from "@/components/SidePane";
import { Boundary, EmptyState, ErrorState } from "@/components/States";
import { Toasts } from "@/components/Toasts";
import { Tooltips } from "@/components/Tooltip";
import { Sidebar } from "@/features/sidebar/Sidebar";
import { common } from "@/lib/strings";
import { Banners } from "./Banners";
import { toggleSidebar, useLayout, useSidebar } from "./layout";
import { navigate, useRoute } from "./navigation";
import { contributions } from "./registry";
import { Slots } from "./Slots";
import { useTheme } from "./theme";

export function App(): ReactNode {
  useTheme();
  const info = useOperation("app/info", {});
  const { machine } = useShownMachine();
  const sidebar = useSidebar();
  const width = useLayout((layout) => layout.sidebarWidth);

  if (!info.data) {
    return info.error && <ErrorState error={info.error} onRetry={() => void info.refetch()} />;
  }
  return (
    <div className="relative flex h-full">
      <SidePane
        {...sidebar}
        side="left"
        width={width}
        limits={[200, 400]}
        onResize={(sidebarWidth) => useLayout.setState({ sidebarWidth })}
        onClose={toggleSidebar}
      >
        <Sidebar />
      </SidePane>
      <main inert={sidebar.open && sidebar.floats} className="flex min-w-0 flex-1 flex-col">
        <OnMachine machine={machine}>
          <Boundary>
            <Banners />
            <Slots of={contributions("appBanners")} with={{}} />
          </Boundary>
          <CurrentPage />
        </OnMachine>
      </main>
      <Slots of={contributions("overlays")} with={{}} />
      <OnMachine machine={machine}>
        <OpenDialog />
      </OnMachine>
      <Toasts />
      <Tooltips />
    </div>
  );
}

function CurrentPage(): ReactNode {
  const { page, param } = useRoute();
  const Component = contributions("pages").find(({ id }) => id === page)?.Component;
  if (!Component) {
    const home = <Button onClick={() => navigate("home")}>{common("home")}</Button>;
    return <EmptyState action={home}>{common("no-page")}</EmptyState>;
  }
  return (
    <Boundary key={page} resetKeys={[param]}>
      <Component param={param} />
    </Boundary>
  );
}
