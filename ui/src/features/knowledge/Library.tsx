import { keepPreviousData } from "@tanstack/react-query";
import { clsx } from "clsx";
import { BookOpen, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import type { KnowledgeList, Standing } from "@/api/generated";
import { Button, IconButton } from "@/components/Button";
import { Input } from "@/components/Form";
import { EmptyState, Loaded } from "@/components/States";
import { useSettled } from "@/lib/settled";
import { common } from "@/lib/strings";
import { FileView } from "./FileView";
import { newFile } from "./NewFileDialog";
import { openSetUp } from "./SetUpDialog";
import { StandingBadge } from "./Standing";
import { t } from "./strings";
import { select, useView } from "./view";

const GROUPS = ["instructions", "rule", "skill", "command", "note", "resource"] as const;
/** Files change outside Tiller too. */
const FRESH = { staleTime: 0 };

export function Library({ workspace }: { workspace: string }): ReactNode {
  const list = useOperation("knowledge/list", { workspace }, FRESH);
  const path = useView(({ open }) => open[workspace]);
  const [search, setSearch] = useState("");
  const empty = (
    <EmptyState
      icon={BookOpen}
      action={<Button onClick={() => openSetUp(workspace)}>{t("set-up-first")}</Button>}
    >
      {t("empty")}
    </EmptyState>
  );
  return (
    <Loaded query={list}>
      {(library) => (
        <div className="flex min-h-0 flex-1 max-md:flex-col">
          <nav
            aria-label={t("files")}
            className={clsx(
              "flex min-h-0 flex-col md:w-72 md:shrink-0 md:border-r",
              path && "max-md:hidden",
            )}
          >
            <div className="flex items-center gap-1 p-2">
              <Input
                type="search"
                aria-label={t("search")}
                placeholder={t("search")}
                className="flex-1"
                value={search}
                onChange={(event) => setSearch(event.target.value)}
              />
              <IconButton icon={Plus} label={t("new")} onClick={() => newFile(workspace)} />
            </div>
            <div className="min-h-0 flex-1 overflow-y-auto px-2 pb-2">
              {search.trim() ? (
                <Hits workspace={workspace} search={search} />
              ) : (
                <Groups workspace={workspace} library={library} />
              )}
            </div>
          </nav>
          <div
            className={clsx(
              "flex min-h-0 min-w-0 flex-1 flex-col",
              !path && library.total > 0 && "max-md:hidden",
            )}
          >
            {path ? (
              <FileView key={path} workspace={workspace} path={path} library={library} />
            ) : library.total === 0 ? (
              empty
            ) : (
              <EmptyState icon={BookOpen}>{t("choose", { count: library.total })}</EmptyState>
            )}
          </div>
        </div>
      )}
    </Loaded>
  );
}

function Groups({ workspace, library }: { workspace: string; library: KnowledgeList }): ReactNode {
  const rest = library.total - library.entries.length;
  return (
    <>
      {GROUPS.map((group) => {
        const entries = library.entries.filter(({ handling }) => handling === group);
        if (entries.length === 0) return null;
        return (
          <section key={group} aria-label={t(`group-${group}`)}>
            <h2 className="px-2 pt-3 pb-1 text-detail text-muted">{t(`group-${group}`)}</h2>
            {entries.map((entry) => (
              <Item key={entry.path} workspace={workspace} file={entry} />
            ))}
          </section>
        );
      })}
      {rest > 0 && <p className="p-2 text-detail text-muted">{t("unlisted", { count: rest })}</p>}
    </>
  );
}

function Hits({ workspace, search }: { workspace: string; search: string }): ReactNode {
  const hits = useOperation(
    "knowledge/search",
    { workspace, query: useSettled(search), limit: 30 },
    { placeholderData: keepPreviousData, gcTime: 0 },
  );
  return (
    <Loaded query={hits}>
      {(found) =>
        found.length === 0 ? (
          <p className="p-2 text-muted">{common("no-match")}</p>
        ) : (
          found.map((hit) => <Item key={hit.path} workspace={workspace} file={hit} />)
        )
      }
    </Loaded>
  );
}

function Item(props: {
  workspace: string;
  file: { path: string; title: string; status: Standing; snippet?: string };
}): ReactNode {
  const { path, title, status, snippet } = props.file;
  const current = useView(({ open }) => open[props.workspace] === path);
  return (
    <button
      type="button"
      title={path}
      aria-current={current}
      className="block w-full rounded-control px-2 py-1 text-left hover:bg-hover aria-[current=true]:bg-selected"
      onClick={() => select(props.workspace, path)}
    >
      <span className="flex items-center gap-2">
        <span className="flex-1 truncate">{title}</span>
        <StandingBadge status={status} />
      </span>
      {snippet && (
        <span className="line-clamp-2 text-detail text-muted wrap-anywhere">{snippet}</span>
      )}
    </button>
  );
}
