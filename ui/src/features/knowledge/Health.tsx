import { CircleAlert, CircleX, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { act, useOperation } from "@/api/client";
import { Button } from "@/components/Button";
import { PageBody, Row, Rows, Section } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { Loaded } from "@/components/States";
import { toast } from "@/components/Toasts";
import { t } from "./strings";
import { select } from "./view";

const SHOWN = 200;

export function Health({ workspace }: { workspace: string }): ReactNode {
  const health = useOperation("knowledge/lint", { workspace }, { staleTime: 0 });

  async function mend(): Promise<void> {
    const written = await act("knowledge/mend", { workspace });
    if (written)
      toast(
        written.length > 0
          ? t("health-wrote", { paths: written.join(", ") })
          : t("health-unchanged"),
      );
  }

  return (
    <PageBody>
      <Loaded query={health}>
        {({ score, files, findings }) => (
          <Section
            title={t("health-score", { score })}
            description={`${t("health-files", { count: files })} ${t("health-findings", { count: findings.length })}`}
            action={
              <Button icon={Wrench} onClick={mend}>
                {t("health-mend")}
              </Button>
            }
          >
            <Rows>
              {findings.slice(0, SHOWN).map(({ path, rule, severity, message }) => (
                <Row
                  key={path + message}
                  icon={
                    severity === "error" ? (
                      <CircleX role="img" aria-label={t("health-error")} className="text-failed" />
                    ) : (
                      <CircleAlert
                        role="img"
                        aria-label={t("health-warning")}
                        className="text-needs"
                      />
                    )
                  }
                  title={path}
                  description={<Sentence text={message} />}
                >
                  {rule !== "skipped" && (
                    <Button variant="ghost" onClick={() => select(workspace, path)}>
                      {t("open")}
                    </Button>
                  )}
                </Row>
              ))}
            </Rows>
            {findings.length > SHOWN && (
              <p className="text-muted">{t("health-more", { count: findings.length - SHOWN })}</p>
            )}
          </Section>
        )}
      </Loaded>
    </PageBody>
  );
}
