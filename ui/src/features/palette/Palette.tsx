import { Folder, type LucideIcon, TextSearch } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import { knownSessions, titleOf } from "@/api/sessions";
import { useUsableWorkspaces } from "@/api/workspaces";
import { allActions, isAvailable, keysOf, perform } from "@/app/actions";
import { navigate } from "@/app/navigation";
import { contributions } from "@/app/registry";
import { Dialog } from "@/components/Dialog";
import { Picker, PickerGroup, PickerItem } from "@/components/Picker";
import { StatusIcon } from "@/components/Status";
import { Keys } from "@/components/Tooltip";
import { bestMatches } from "@/lib/fuzzy";
import { useSettled } from "@/lib/settled";
import { baseName } from "@/lib/text";
import { t } from "./strings";

const RECENT_SESSIONS = 5;
const SHOWN = 50;

type Entry = { id: string; label: string; icon: ReactNode; aside?: ReactNode; run(): void };

function iconOf(Icon?: LucideIcon): ReactNode {
  return Icon ? <Icon className="text-muted" /> : <span className="w-4" />;
}

function useSessionEntries(): Entry[] {
  // The open ones are known already, so the first entry is chosen and stays in its place.
  const { data = [] } = useOperation(
    "session/list",
    {},
    { staleTime: 0, placeholderData: () => knownSessions() },
  );
  return data
    .toSorted(
      (a, b) => Number(a.archived) - Number(b.archived) || b.updated.localeCompare(a.updated),
    )
    .map((session) => ({
      id: session.id,
      label: titleOf(session),
      icon: <StatusIcon status={session.status} />,
      aside: session.archived
        ? t("archived", { name: baseName(session.workspace) })
        : baseName(session.workspace),
      run: () => navigate("session", session.id),
    }));
}

/** The sessions in which the words were said. */
function useSaidEntries(search: string): Entry[] {
  const query = useSettled(search.trim());
  const { data = [] } = useOperation(
    "session/search",
    { query },
    { enabled: query.length > 1, gcTime: 0 },
  );
  return data.map((hit) => ({
    id: hit.session,
    label: `${titleOf(hit)} · ${hit.snippet}`,
    icon: iconOf(TextSearch),
    aside: baseName(hit.workspace),
    run: () => navigate("session", hit.session),
  }));
}

function useActionEntries(): Entry[] {
  const workspaces = useUsableWorkspaces();
  const actions = allActions()
    .filter((action) => action.id !== "palette.open" && isAvailable(action))
    .map((action): Entry => {
      const keys = keysOf(action);
      return {
        ...action,
        icon: iconOf(action.icon),
        aside: keys && <Keys keys={keys} />,
        run: () => perform(action),
      };
    });
  const settings = contributions("settings").map(({ id, label, icon }) => ({
    id: `settings.${id}`,
    label: t("settings", { label }),
    icon: iconOf(icon),
    run: () => navigate("settings", id),
  }));
  const starts = workspaces.map(({ path, name }) => ({
    id: path,
    label: t("new-in", { name }),
    icon: iconOf(Folder),
    run: () => navigate("home", path),
  }));
  return [...actions, ...settings, ...starts];
}

export function Palette({ onClose }: { onClose(): void }): ReactNode {
  const [search, setSearch] = useState("");
  const sessions = useSessionEntries();
  const actions = useActionEntries();
  const named = bestMatches([...actions, ...sessions], search, ({ label }) => label).slice(
    0,
    SHOWN,
  );
  const said = useSaidEntries(search).filter((hit) => named.every(({ id }) => id !== hit.id));

  const items = (entries: Entry[]): ReactNode =>
    entries.map(({ id, label, icon, aside, run }) => (
      <PickerItem
        key={id}
        value={id}
        onSelect={() => {
          onClose();
          // The dialog holds the focus until it is gone, and an action may want to move it.
          setTimeout(run);
        }}
      >
        {icon}
        <span className="flex-1 truncate">{label}</span>
        <span className="max-w-40 truncate text-detail text-muted">{aside}</span>
      </PickerItem>
    ));

  return (
    <Dialog bare title={t("title")} onClose={onClose}>
      <Picker filtered label={t("search")} search={search} onSearch={setSearch}>
        {search.trim() ? (
          items([...named, ...said])
        ) : (
          <>
            {sessions.length > 0 && (
              <PickerGroup heading={t("recent")}>
                {items(sessions.slice(0, RECENT_SESSIONS))}
              </PickerGroup>
            )}
            <PickerGroup heading={t("actions")}>{items(actions)}</PickerGroup>
          </>
        )}
      </Picker>
    </Dialog>
  );
}
