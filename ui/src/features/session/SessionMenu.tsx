import {
  Archive,
  ArchiveRestore,
  ArrowDown,
  ArrowUp,
  Ellipsis,
  Pencil,
  Pin,
  PinOff,
  Trash2,
} from "lucide-react";
import type { ReactNode } from "react";
import { moveSession, titleOf, updateSession, useSessions } from "@/api/sessions";
import { contributions, type SessionProps } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { IconButton } from "@/components/Button";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { putAway, restoreSession, shelfOf } from "./archive";
import { renameSession } from "./RenameDialog";
import { t } from "./strings";

export function SessionMenu(
  props: SessionProps & { open?: boolean; onOpenChange?(open: boolean): void },
): ReactNode {
  const { session, ...menu } = props;
  const trigger = <IconButton icon={Ellipsis} label={t("menu", { title: titleOf(session) })} />;
  return (
    <Menu trigger={trigger} {...menu}>
      <Items session={session} />
    </Menu>
  );
}

function Items({ session }: SessionProps): ReactNode {
  const { id, pinned, workspace } = session;
  const peers = (useSessions().data ?? []).filter(
    (it) => it.workspace === workspace && it.pinned === pinned,
  );
  const place = peers.findIndex((peer) => peer.id === id);
  const [above, below] = place < 0 ? [] : [peers[place - 1], peers[place + 1]];
  return (
    <>
      <MenuItem icon={Pencil} onSelect={() => renameSession(session)}>
        {t("rename")}
      </MenuItem>
      <MenuItem
        icon={pinned ? PinOff : Pin}
        onSelect={() => updateSession(id, { pinned: !pinned })}
      >
        {t(pinned ? "unpin" : "pin")}
      </MenuItem>
      {above && (
        <MenuItem icon={ArrowUp} onSelect={() => moveSession(id, above.id)}>
          {t("up")}
        </MenuItem>
      )}
      {below && (
        <MenuItem icon={ArrowDown} onSelect={() => moveSession(id, below.id)}>
          {t("down")}
        </MenuItem>
      )}
      <Slots of={contributions("sessionMenu")} with={{ session }} />
      <MenuSeparator />
      {shelfOf(session) ? (
        <MenuItem icon={ArchiveRestore} onSelect={() => restoreSession(session)}>
          {t("restore")}
        </MenuItem>
      ) : (
        <MenuItem icon={Archive} onSelect={() => putAway(session, "archived")}>
          {t("archive")}
        </MenuItem>
      )}
      {!session.deleted && (
        <MenuItem icon={Trash2} onSelect={() => putAway(session, "deleted")}>
          {t("delete")}
        </MenuItem>
      )}
    </>
  );
}
