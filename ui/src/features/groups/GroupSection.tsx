import { MessagesSquare, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { href } from "@/app/navigation";
import { Button } from "@/components/Button";
import { Row, Rows, Section } from "@/components/Page";
import { Badge } from "@/components/Status";
import { editGroup } from "./GroupDialog";
import { t } from "./strings";

export function GroupSection(): ReactNode {
  const { data: groups = [] } = useOperation("group/list", {});
  const add = (
    <Button icon={Plus} onClick={() => editGroup()}>
      {t("add")}
    </Button>
  );
  return (
    <Section title={t("title")} description={t("hint")} action={add}>
      <Rows>
        {groups.map(({ id, name, members, speaker }) => (
          <Row
            key={id}
            href={href("group", id)}
            icon={<MessagesSquare className="text-muted" />}
            title={name}
            description={members.join(", ")}
          >
            {speaker && <Badge tone="accent">{t("speaking", { name: speaker.bot })}</Badge>}
          </Row>
        ))}
      </Rows>
    </Section>
  );
}
