import { Blocks } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { Button } from "@/components/Button";
import { PageBody, Row, Rows, Section } from "@/components/Page";
import { Problems } from "@/components/Problems";
import { EmptyState, Loaded } from "@/components/States";
import { Badge } from "@/components/Status";
import { WorkspacePage } from "@/components/WorkspacePage";
import { openModule } from "./RunDialog";
import { t } from "./strings";

export function ModulesPage({ param }: { param?: string }): ReactNode {
  return (
    <WorkspacePage page="modules" param={param} title={t("title")}>
      {({ path, name }) => <Modules workspace={path} name={name} />}
    </WorkspacePage>
  );
}

function Modules({ workspace, name }: { workspace: string; name: string }): ReactNode {
  const list = useOperation("module/list", { workspace }, { staleTime: 0 });
  const offered = list.data?.modules.filter((module) => module.user_invocable) ?? [];
  return (
    <PageBody>
      <Loaded query={list}>
        {({ problems }) => (
          <>
            {offered.length + problems.length === 0 && (
              <EmptyState icon={Blocks}>{t("none")}</EmptyState>
            )}
            {offered.length > 0 && (
              <Section title={name} description={t("hint")}>
                <Rows>
                  {offered.map((module) => (
                    <Row key={module.name} title={module.name} description={module.responsibility}>
                      {module.version && <Badge>{module.version}</Badge>}
                      <Button onClick={() => openModule({ workspace, module })}>{t("open")}</Button>
                    </Row>
                  ))}
                </Rows>
              </Section>
            )}
            <Problems problems={problems} />
          </>
        )}
      </Loaded>
    </PageBody>
  );
}
