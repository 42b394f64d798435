import { Archive, ArrowDown, ArrowUp, PanelRight, Pencil, Pin } from "lucide-react";
import type { Session } from "@/api/generated";
import { knownSessions, updateSession } from "@/api/sessions";
import { togglePanel } from "@/app/layout";
import { navigate } from "@/app/navigation";
import type { ComposerTarget, Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { MenuItem } from "@/components/Menu";
import { putAway } from "./archive";
import { renameSession } from "./RenameDialog";
import { t } from "./strings";

const inSession = ({ session }: ComposerTarget): boolean => session !== undefined;

function openNeighbour(session: Session | undefined, step: number): void {
  const peers = knownSessions().filter(({ workspace }) => workspace === session?.workspace);
  const place = peers.findIndex(({ id }) => id === session?.id);
  const next = peers.at((place + step) % peers.length);
  if (next) navigate("session", next.id);
}

export default {
  pages: [
    { id: "session", Component: deferred(() => import("./SessionPage"), "SessionPage") },
    { id: "archive", Component: deferred(() => import("./ArchivePage"), "ArchivePage") },
  ],
  workspaceMenu: [
    {
      id: "archive",
      order: 20,
      Component: ({ workspace }) => (
        <MenuItem icon={Archive} onSelect={() => navigate("archive", workspace.path)}>
          {t("archive-page")}
        </MenuItem>
      ),
    },
  ],
  actions: [
    {
      id: "panel.toggle",
      label: t("panel-toggle"),
      icon: PanelRight,
      keys: "mod+j",
      when: Boolean,
      run: togglePanel,
    },
    {
      id: "session.rename",
      label: t("rename-action"),
      icon: Pencil,
      keys: "f2",
      when: Boolean,
      run: (session) => session && renameSession(session),
    },
    {
      id: "session.pin",
      label: t("pin-action"),
      icon: Pin,
      when: Boolean,
      run: (session) => session && updateSession(session.id, { pinned: !session.pinned }),
    },
    {
      id: "session.archive",
      label: t("archive-action"),
      icon: Archive,
      when: (session) => session?.archived === false,
      run: (session) => session && putAway(session, "archived"),
    },
    {
      id: "session.next",
      label: t("next"),
      icon: ArrowDown,
      keys: "mod+alt+arrowdown",
      when: Boolean,
      run: (session) => openNeighbour(session, 1),
    },
    {
      id: "session.previous",
      label: t("previous"),
      icon: ArrowUp,
      keys: "mod+alt+arrowup",
      when: Boolean,
      run: (session) => openNeighbour(session, -1),
    },
    { id: "archive.open", label: t("archive-page"), icon: Archive, run: () => navigate("archive") },
  ],
  slashCommands: [
    {
      name: "rename",
      argument: t("rename-argument"),
      description: t("rename-action"),
      when: inSession,
      run: ({ session }, title) =>
        session && (title ? updateSession(session.id, { title }) : renameSession(session)),
    },
    {
      name: "archive",
      description: t("archive-action"),
      when: inSession,
      run: ({ session }) => session && putAway(session, "archived"),
    },
  ],
} satisfies Feature;
