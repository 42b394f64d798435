import { keepPreviousData } from "@tanstack/react-query";
import { Archive } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import { titleOf, updateSession } from "@/api/sessions";
import { href } from "@/app/navigation";
import { Button } from "@/components/Button";
import { PageBody, PageHeader, Row, Rows } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { formatTime } from "@/lib/format";
import { common } from "@/lib/strings";
import { baseName } from "@/lib/text";
import { t } from "./strings";

const PAGE = 100;

/** The archived sessions of one workspace, or of all. */
export function ArchivePage({ param: workspace }: { param?: string }): ReactNode {
  const [limit, setLimit] = useState(PAGE);
  const query = useOperation(
    "session/list",
    { workspace, archived: true, limit },
    { placeholderData: keepPreviousData },
  );
  return (
    <>
      <PageHeader title={t("archivePage")}>
        {workspace && <span className="text-muted">{baseName(workspace)}</span>}
      </PageHeader>
      <Loaded query={query}>
        {(sessions) =>
          sessions.length === 0 ? (
            <EmptyState icon={Archive}>{t("archivePage.empty")}</EmptyState>
          ) : (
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
                    <Button onClick={() => updateSession(session.id, { archived: false })}>
                      {t("restore")}
                    </Button>
                  </Row>
                ))}
              </Rows>
              {sessions.length === limit && (
                <Button className="self-center" onClick={() => setLimit(limit + PAGE)}>
                  {common("more")}
                </Button>
              )}
            </PageBody>
          )
        }
      </Loaded>
    </>
  );
}
