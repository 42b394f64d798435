import { ArrowLeft, ArrowRight, CircleSlash, Ellipsis, Pencil, Play, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { change, useOperation } from "@/api/client";
import type { Task, TaskDetail } from "@/api/generated";
import { href } from "@/app/navigation";
import { Button, IconButton } from "@/components/Button";
import { confirmRemoval } from "@/components/FormDialog";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { PageBody, PageHeader, Section } from "@/components/Page";
import { Loaded } from "@/components/States";
import { useBoards } from "@/features/board/boards";
import {
  chooseBoard,
  destinations,
  type FullBoard,
  labelOf,
  nextColumn,
  showBoard,
} from "@/features/board/view";
import { Findings } from "@/features/goals/Findings";
import { columnName } from "@/lib/builtin";
import { common } from "@/lib/strings";
import { editCard } from "./CardDialog";
import { Comments } from "./Comments";
import { changeTask, isStuck } from "./change";
import { History } from "./History";
import { PlanSection } from "./PlanSection";
import { Summary } from "./Summary";
import { t } from "./strings";
import { TaskChanges } from "./TaskChanges";
import { TaskStatus } from "./TaskStatus";

export function TaskPage({ param = "" }: { param?: string }): ReactNode {
  const query = useOperation("task/get", { task: param }, { staleTime: 0 });
  return (
    <>
      {!query.data && <PageHeader title={t("card")} />}
      <Loaded query={query}>{(detail) => <OnBoard key={param} detail={detail} />}</Loaded>
    </>
  );
}

function OnBoard({ detail }: { detail: TaskDetail }): ReactNode {
  const { task } = detail;
  const { workspace } = task;
  return (
    <Loaded query={useBoards(workspace)}>
      {(boards) => {
        const board = boards.find(({ name }) => name === task.board);
        if (!board) return null;
        const within = {
          label: labelOf(board),
          href: href("board", workspace),
          onClick: () => chooseBoard(workspace, board.name),
        };
        return (
          <>
            <PageHeader title={task.title ?? ""} within={within}>
              <Controls task={task} board={board} />
            </PageHeader>
            <PageBody>
              <Summary task={task} board={board} />
              <PlanSection task={task} />
              <Evidence detail={detail} />
              <TaskChanges task={task} />
              <History detail={detail} />
              <Comments task={task} />
            </PageBody>
          </>
        );
      }}
    </Loaded>
  );
}

function Evidence({ detail: { task, checks, stale } }: { detail: TaskDetail }): ReactNode {
  const { criteria = [], evidence, waivers } = task;
  const none = checks.length + criteria.length === 0;
  if (none && task.plan?.milestones?.length) return null;
  return (
    <Section title={common("checks")} description={none ? t("checks-none") : undefined}>
      <div className="-mt-1 flex flex-col gap-1 empty:hidden">
        {stale && <p className="text-needs">{t("stale")}</p>}
        {!none && <Findings goal={{ checks, criteria }} evidence={evidence} />}
        {waivers.map(({ time, column, reason, follow_up }) => (
          <p key={time} className="text-needs wrap-anywhere">
            {t("waived", { column: columnName(column), reason })}{" "}
            {follow_up && t("waived-follow-up", { follow_up })}
          </p>
        ))}
      </div>
    </Section>
  );
}

function Controls({ task, board }: { task: Task; board: FullBoard }): ReactNode {
  const { id, state, title = "" } = task;
  const parked = board.columns.find(({ name }) => name === task.column)?.work.kind === "plain";
  const next = nextColumn(board, task.column);
  const remove = (): void =>
    confirmRemoval(t("remove", { title }), t("remove-hint"), async () => {
      await change("task/change", { task: id, change: { kind: "remove" } });
      showBoard(task.workspace, board.name);
    });
  return (
    <>
      <TaskStatus task={task} parked={parked} />
      <span className="ml-auto flex items-center gap-2">
        {parked && next && (
          <Button icon={Play} onClick={() => changeTask(task, { kind: "move", column: next.name })}>
            {t("start")}
          </Button>
        )}
        <Menu
          align="end"
          trigger={<IconButton icon={Ellipsis} label={common("more-for", { name: title })} />}
        >
          {state !== "done" && (
            <>
              <MenuItem icon={Pencil} onSelect={() => editCard(task)}>
                {common("edit")}
              </MenuItem>
              {destinations(board, task.column).map((to) => (
                <MenuItem
                  key={to.name}
                  icon={to === next ? ArrowRight : ArrowLeft}
                  onSelect={() => changeTask(task, { kind: "move", column: to.name })}
                >
                  {t("move", { column: columnName(to.name) })}
                </MenuItem>
              ))}
              <MenuSeparator />
            </>
          )}
          {state !== "done" && !isStuck(task) && (
            <MenuItem icon={CircleSlash} onSelect={() => changeTask(task, { kind: "cancel" })}>
              {t("cancel")}
            </MenuItem>
          )}
          {state !== "running" && (
            <MenuItem icon={Trash2} onSelect={remove}>
              {common("remove")}
            </MenuItem>
          )}
        </Menu>
      </span>
    </>
  );
}
