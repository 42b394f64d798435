import { Ellipsis, Plus } from "lucide-react";
import { type ReactNode, useCallback, useState } from "react";
import type { Session, Workspace } from "@/api/generated";
import { keyOn, shownMachine, useMachine } from "@/api/machines";
import { useLayout } from "@/app/layout";
import { navigate, useRoute } from "@/app/navigation";
import { contributions } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { IconButton } from "@/components/Button";
import { Chevron } from "@/components/Chevron";
import { Later } from "@/components/Later";
import { Menu } from "@/components/Menu";
import { Badge, StatusIcon } from "@/components/Status";
import { SessionList } from "./SessionList";
import { t } from "./strings";

const SHOWN_AT_FIRST = 8;
const SHOWN_MORE = 50;
const ROW_HEIGHT = 29;

/** Keeps room for rows until they are scrolled to, so that many workspaces do not slow the start. */
function OnceInSight(props: { first: boolean; height: number; children: ReactNode }): ReactNode {
  const { height, children } = props;
  const [seen, setSeen] = useState(props.first);
  const watch = useCallback((room: HTMLElement | null) => {
    const observer = new IntersectionObserver((entries) => {
      if (entries.some(({ isIntersecting }) => isIntersecting)) setSeen(true);
    });
    if (room) observer.observe(room);
    return () => observer.disconnect();
  }, []);
  return seen ? children : <div ref={watch} style={{ height }} />;
}

function More({ count }: { count: number }): ReactNode {
  return t("more", { count });
}

export function WorkspaceGroup(props: {
  workspace: Workspace;
  sessions: Session[];
  first: boolean;
}): ReactNode {
  const { workspace, sessions, first } = props;
  const { path, name, missing } = workspace;
  const machine = useMachine();
  const key = keyOn(machine, path);
  const open = useLayout(({ folded }) => !folded.includes(key));
  const current = useRoute(({ param }) => param);
  const [limit, setLimit] = useState(SHOWN_AT_FIRST);
  const shown = sessions.filter(
    ({ id, pinned, status }, index) =>
      index < limit || pinned || id === current || status === "running" || status === "waiting",
  );
  const liveliest = (["waiting", "running"] as const).find((wanted) =>
    sessions.some(({ status }) => status === wanted),
  );

  const toggle = (): unknown =>
    useLayout.setState(({ folded }) => ({
      folded: open ? [...folded, key] : folded.filter((each) => each !== key),
    }));
  const visit = (): void => navigate("home", path, machine);
  // A menu's items act on the machine on screen.
  const showMachine = (opens: boolean): unknown => opens && machine !== shownMachine() && visit();

  return (
    <section aria-label={name} className="flex flex-col gap-px">
      <div className="group/row nav-row gap-0! p-0! pr-0.5!">
        <button
          type="button"
          title={path}
          aria-expanded={open}
          className="flex h-full min-w-0 flex-1 items-center gap-2 rounded-control px-2"
          onClick={toggle}
        >
          <Chevron open={open} className="mx-px" />
          <span className="truncate font-medium">{name}</span>
          {missing && <Badge tone="failed">{t("missing")}</Badge>}
          {!open && liveliest && <StatusIcon status={liveliest} />}
        </button>
        <span className="row-actions">
          <Later>
            <Menu
              onOpenChange={showMachine}
              trigger={<IconButton icon={Ellipsis} label={t("workspace-menu", { name })} />}
            >
              <Slots of={contributions("workspaceMenu")} with={{ workspace }} />
            </Menu>
          </Later>
        </span>
        {!missing && <IconButton icon={Plus} label={t("new-in", { name })} onClick={visit} />}
      </div>
      {open && (
        <OnceInSight first={first} height={shown.length * ROW_HEIGHT}>
          <SessionList sessions={shown} />
        </OnceInSight>
      )}
      {open && shown.length < sessions.length && (
        <button
          type="button"
          className="nav-row pl-8! text-muted"
          onClick={() => setLimit(limit + SHOWN_MORE)}
        >
          <Later>
            <More count={sessions.length - shown.length} />
          </Later>
        </button>
      )}
    </section>
  );
}
