import { ShieldAlert } from "lucide-react";
import type { ReactNode } from "react";
import { act } from "@/api/client";
import type { Connectors } from "@/api/generated";
import { Button } from "@/components/Button";
import { Exact } from "@/components/Exact";
import { Row, Rows, Section } from "@/components/Page";
import { Problems } from "@/components/Problems";
import { t } from "./strings";

/** What is defined, and does not run: it waits for the person, or cannot be read. */
export function Unapproved({ workspace, all }: { workspace: string; all: Connectors }): ReactNode {
  const { unapproved, problems } = all;
  return (
    <>
      {unapproved.length > 0 && (
        <Section title={t("unapproved")} description={t("unapproved-hint")}>
          <Rows>
            {unapproved.map(({ fingerprint, file, name, target }) => (
              <Row
                key={fingerprint}
                icon={<ShieldAlert className="text-needs" />}
                title={t("unapproved-name", { name, file })}
                description={
                  <code className="code text-ink whitespace-pre-wrap">
                    <Exact text={target} />
                  </code>
                }
              >
                <Button onClick={() => act("connector/approve", { workspace, fingerprint })}>
                  {t("approve")}
                </Button>
              </Row>
            ))}
          </Rows>
        </Section>
      )}
      <Problems problems={problems} />
    </>
  );
}
