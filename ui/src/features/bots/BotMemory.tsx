import { Brain } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { PageBody, Rows } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { MemoryRow } from "@/features/knowledge/Memories";
import type { BotProps } from "./state";
import { t } from "./strings";

export function BotMemory({ bot: { name, workspace, draft } }: BotProps): ReactNode {
  const list = useOperation("memory/list", { workspace }, { staleTime: 0 });
  return (
    <Loaded query={list}>
      {(all) => {
        const own = all.filter(({ scope }) => scope.toLowerCase() === `bot:${name.toLowerCase()}`);
        return own.length === 0 ? (
          <EmptyState icon={Brain}>{t(draft.memory ? "memory-none" : "memory-off")}</EmptyState>
        ) : (
          <PageBody>
            <Rows>
              {own.map((memory) => (
                <MemoryRow key={memory.id} workspace={workspace} memory={memory} />
              ))}
            </Rows>
          </PageBody>
        );
      }}
    </Loaded>
  );
}
