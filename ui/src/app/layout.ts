import { create } from "zustand";
import { persist } from "zustand/middleware";
import { useMedia } from "@/lib/media";

type Layout = {
  sidebar: boolean;
  sidebarWidth: number;
  panel: boolean;
  panelWidth: number;
  panelTab: string;
  /** The workspaces whose sessions are hidden. */
  folded: string[];
  /** The pages that have been opened, which the sidebar keeps in sight. */
  met: string[];
  /** Where the sidebar and the panel would cover the page, they open only on request. */
  drawer: boolean;
  overlay: boolean;
};

const PANEL_WIDTH = 420;
const WIDE_PANEL_WIDTH = 760;
const SIDEBAR_FLOATS = "(max-width: 719px)";
const PANEL_FLOATS = "(max-width: 1099px)";

export const useLayout = create<Layout>()(
  persist(
    (): Layout => ({
      sidebar: true,
      sidebarWidth: 240,
      panel: true,
      panelWidth: PANEL_WIDTH,
      panelTab: "changes",
      folded: [],
      met: [],
      drawer: false,
      overlay: false,
    }),
    { name: "tiller.layout" },
  ),
);

export type Side = { open: boolean; floats: boolean };

export function useSidebar(): Side {
  const floats = useMedia(SIDEBAR_FLOATS);
  return { floats, open: useLayout((layout) => (floats ? layout.drawer : layout.sidebar)) };
}

export function usePanel(): Side {
  const floats = useMedia(PANEL_FLOATS);
  return { floats, open: useLayout((layout) => (floats ? layout.overlay : layout.panel)) };
}

export function toggleSidebar(): void {
  const flag = matchMedia(SIDEBAR_FLOATS).matches ? "drawer" : "sidebar";
  useLayout.setState((layout) => ({ [flag]: !layout[flag] }));
}

function panelFlag(): "overlay" | "panel" {
  return matchMedia(PANEL_FLOATS).matches ? "overlay" : "panel";
}

export function togglePanel(): void {
  useLayout.setState((layout) => ({ [panelFlag()]: !layout[panelFlag()] }));
}

/** Makes room for two columns, or gives it back. A width that the person chose since stays. */
export function widenPanel(wide: boolean): void {
  useLayout.setState(({ panelWidth }) => {
    if (wide) return { panelWidth: Math.max(panelWidth, WIDE_PANEL_WIDTH) };
    return panelWidth === WIDE_PANEL_WIDTH ? { panelWidth: PANEL_WIDTH } : {};
  });
}

export function showPanel(tab: string): void {
  useLayout.setState({ panelTab: tab, [panelFlag()]: true });
}
