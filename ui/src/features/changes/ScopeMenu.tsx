import { ChevronDown } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { ReviewScope, SessionId, TurnSummary } from "@/api/generated";
import type { Seq } from "@/api/log";
import { Button } from "@/components/Button";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { editReview } from "./review";
import { t } from "./strings";

/** The place of the turn that holds an event, from 0. */
export function turnOf(turns: TurnSummary[], event: Seq): number {
  return turns.findLastIndex(({ seq }) => seq <= event);
}

type ScopeProps = { session: SessionId; scope: ReviewScope };

export function ScopeMenu(
  props: ScopeProps & { repository: boolean; branch?: string | null },
): ReactNode {
  const { session, scope, repository, branch } = props;
  const enabled = scope.kind === "turn";
  const turns = useOperation("turn/list", { session }, { enabled }).data?.turns ?? [];
  const number = enabled ? turnOf(turns, scope.seq) + 1 : 0;
  const trigger = (
    <Button variant="ghost" className="min-w-0 shrink! font-medium text-ink!">
      <span className="truncate">{t(`scope-${scope.kind}`, { number: number || "" })}</span>
      <ChevronDown className="size-3.5 text-muted" />
    </Button>
  );
  const kinds = repository
    ? (["uncommitted", "branch", "session"] as const)
    : (["session"] as const);
  return (
    <Menu trigger={trigger}>
      {kinds.map((kind) => (
        <MenuItem
          key={kind}
          hint={t(`scope-${kind}-hint`, { branch: branch ?? "HEAD" })}
          checked={scope.kind === kind}
          onSelect={() => editReview(session, () => ({ scope: { kind } }))}
        >
          {t(`scope-${kind}`)}
        </MenuItem>
      ))}
      <Turns session={session} scope={scope} />
    </Menu>
  );
}

function Turns({ session, scope }: ScopeProps): ReactNode {
  const turns = useOperation("turn/list", { session }).data?.turns ?? [];
  const current = scope.kind === "turn" ? turnOf(turns, scope.seq) : -1;
  const items = turns.flatMap(({ seq, prompt, files }, index) =>
    files === 0
      ? []
      : [
          <MenuItem
            key={seq}
            checked={index === current}
            onSelect={() => editReview(session, () => ({ scope: { kind: "turn", seq } }))}
          >
            <span className="flex max-w-80 gap-2">
              <span className="shrink-0">{t("scope-turn", { number: index + 1 })}</span>
              <span className="truncate text-muted">{prompt}</span>
            </span>
          </MenuItem>,
        ],
  );
  return items.length > 0 && [<MenuSeparator key="line" />, ...items.reverse()];
}
