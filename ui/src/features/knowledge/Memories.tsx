import { Archive, Ellipsis, Eraser, History, MessageSquare, Pencil, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { act, useOperation } from "@/api/client";
import type { Memory, MemoryStatus } from "@/api/generated";
import { navigate } from "@/app/navigation";
import { Button, IconButton } from "@/components/Button";
import { Exact } from "@/components/Exact";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { PageBody, Row, Rows, Section } from "@/components/Page";
import { Loaded } from "@/components/States";
import { Badge } from "@/components/Status";
import { formatDay } from "@/lib/format";
import { localize } from "@/lib/localize";
import { common } from "@/lib/strings";
import { editMemory, forget, showRevisions } from "./MemoryDialogs";
import { t } from "./strings";

const WARNING_MS = 7 * 24 * 3600 * 1000;

export function Memories({ workspace }: { workspace: string }): ReactNode {
  const list = useOperation("memory/list", { workspace }, { staleTime: 0 });
  const rows = (memories: Memory[]): ReactNode => (
    <Rows>
      {memories.map((memory) => (
        <MemoryRow key={memory.id} workspace={workspace} memory={memory} />
      ))}
    </Rows>
  );
  const add = (
    <Button icon={Plus} onClick={() => editMemory(workspace)}>
      {t("memory-add")}
    </Button>
  );
  return (
    <PageBody>
      <Loaded query={list}>
        {(all) => {
          const candidates = all.filter(({ status }) => status === "candidate");
          const kept = all.filter(({ status }) => status !== "candidate");
          return (
            <>
              {candidates.length > 0 && (
                <Section title={t("memory-candidates")} description={t("memory-candidates-hint")}>
                  {rows(candidates)}
                </Section>
              )}
              <Section
                title={t("memory-kept")}
                description={t(kept.length > 0 ? "memory-kept-hint" : "memory-none")}
                action={add}
              >
                {rows(kept)}
              </Section>
            </>
          );
        }}
      </Loaded>
    </PageBody>
  );
}

export function MemoryRow({ workspace, memory }: { workspace: string; memory: Memory }): ReactNode {
  const { id, status, stale, source, scope, title, content } = memory;
  const left = Date.parse(memory.expires) - Date.now();
  const review = (next: MemoryStatus): void =>
    void act("memory/review", { workspace, id, status: next });
  const facts = [
    t(`kind-${memory.kind}`),
    t(`source-${source.kind}`),
    scope.startsWith("bot:") && t("memory-bot", { name: scope.slice("bot:".length) }),
    t(left > 0 ? "memory-expires" : "memory-expired", {
      day: formatDay(memory.expires.slice(0, 10)),
    }),
    ...memory.files.map(({ path }) => path),
  ];
  const text = (
    <>
      {!content.startsWith(title.replace(/…$/, "")) && <div>{title}</div>}
      <div className="font-normal whitespace-pre-wrap">
        <Exact text={content} />
      </div>
    </>
  );
  const description = (
    <>
      {facts.filter(Boolean).join(" · ")}
      {stale && <div className="text-needs">{t("memory-stale", { why: localize(stale) })}</div>}
    </>
  );
  return (
    <Row title={text} description={description}>
      {status === "deprecated" && <Badge>{t("standing-deprecated")}</Badge>}
      {status === "candidate" && (
        <Button variant="ghost" onClick={() => forget(memory)}>
          {t("memory-reject")}
        </Button>
      )}
      {(status !== "active" || stale || left < WARNING_MS) && (
        <Button onClick={() => review("active")}>
          {t(status === "candidate" ? "memory-accept" : "memory-renew")}
        </Button>
      )}
      <Menu align="end" trigger={<IconButton icon={Ellipsis} label={common("more")} />}>
        <MenuItem icon={Pencil} onSelect={() => editMemory(workspace, memory)}>
          {common("edit")}
        </MenuItem>
        <MenuItem icon={History} onSelect={() => showRevisions(memory)}>
          {t("memory-revisions")}
        </MenuItem>
        {"session" in source && (
          <MenuItem icon={MessageSquare} onSelect={() => navigate("session", source.session)}>
            {t("memory-session")}
          </MenuItem>
        )}
        <MenuSeparator />
        {status === "active" && (
          <MenuItem icon={Archive} onSelect={() => review("deprecated")}>
            {t("memory-deprecate")}
          </MenuItem>
        )}
        <MenuItem icon={Eraser} onSelect={() => forget(memory)}>
          {t("forget-open")}
        </MenuItem>
      </Menu>
    </Row>
  );
}
