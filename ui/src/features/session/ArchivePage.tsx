import { keepPreviousData } from "@tanstack/react-query";
import { Archive, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import { titleOf } from "@/api/sessions";
import { href } from "@/app/navigation";
import { Button } from "@/components/Button";
import { Segmented } from "@/components/Form";
import { PageBody, PageHeader, Row, Rows } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { formatTime } from "@/lib/format";
import { common } from "@/lib/strings";
import { baseName } from "@/lib/text";
import { restoreSession, type Shelf } from "./archive";
import { t } from "./strings";

const PAGE = 100;
const SHELVES: Shelf[] = ["archived", "deleted"];

/** The archived and the deleted sessions of one workspace, or of all. */
export function ArchivePage({ param: workspace }: { param?: string }): ReactNode {
  const [shelf, setShelf] = useState<Shelf>("archived");
  return (
    <>
      <PageHeader title={t("archive-page")}>
        <span className="flex-1 truncate text-muted">{workspace && baseName(workspace)}</span>
        <Segmented
          label={t("archive-page")}
          value={shelf}
          choices={SHELVES.map((value) => ({ value, label: t(value) }))}
          onChange={setShelf}
        />
      </PageHeader>
      <Sessions key={shelf} shelf={shelf} workspace={workspace} />
    </>
  );
}

function Sessions({ shelf, workspace }: { shelf: Shelf; workspace?: string }): ReactNode {
  const [limit, setLimit] = useState(PAGE);
  const query = useOperation(
    "session/list",
    { workspace, [shelf]: true, limit },
    { placeholderData: keepPreviousData },
  );
  if (query.data?.length === 0) {
    return (
      <EmptyState icon={shelf === "archived" ? Archive : Trash2}>{t(`${shelf}-empty`)}</EmptyState>
    );
  }
  return (
    <Loaded query={query}>
      {(sessions) => (
        <PageBody>
          <Rows>
            {sessions.map((session) => (
              <Row
                key={session.id}
                title={
                  <a href={href("session", session.id)} className="hover:underline">
                    {titleOf(session)}
                  </a>
                }
                description={`${baseName(session.workspace)} · ${formatTime(session.updated)}`}
              >
                <Button onClick={() => restoreSession(session)}>{t("restore")}</Button>
              </Row>
            ))}
          </Rows>
          {sessions.length === limit && (
            <Button className="self-center" onClick={() => setLimit(limit + PAGE)}>
              {common("more")}
            </Button>
          )}
        </PageBody>
      )}
    </Loaded>
  );
}
