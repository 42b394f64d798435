import {
  CirclePause,
  Ellipsis,
  PackageOpen,
  Pause,
  Plus,
  Settings2,
  SquareKanban,
  Trash2,
  Users,
} from "lucide-react";
import type { ReactNode } from "react";
import { act, change, useOperation } from "@/api/client";
import { Button, IconButton } from "@/components/Button";
import { Select } from "@/components/Form";
import { confirmRemoval } from "@/components/FormDialog";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { Toolbar } from "@/components/Page";
import { Banner, Loaded } from "@/components/States";
import { WorkspacePage } from "@/components/WorkspacePage";
import { addCard } from "@/features/tasks/CardDialog";
import { sharePlans } from "@/features/tasks/ShareDialog";
import { startTeam } from "@/features/teams/TeamDialog";
import { TeamPane } from "@/features/teams/TeamPane";
import { descriptionOf } from "@/lib/builtin";
import { editBoard } from "./BoardDialog";
import { useBoards } from "./boards";
import { Columns } from "./Columns";
import { t } from "./strings";
import { chooseBoard, type FullBoard, labelOf, useChosenBoards } from "./view";

export function BoardPage({ param }: { param?: string }): ReactNode {
  return (
    <WorkspacePage page="board" param={param} title={t("title")}>
      {({ path }) => <Boards workspace={path} />}
    </WorkspacePage>
  );
}

function Boards({ workspace }: { workspace: string }): ReactNode {
  const chosen = useChosenBoards((all) => all[workspace]);
  return (
    <Loaded query={useBoards(workspace)}>
      {(boards) => {
        const board = boards.find(({ name }) => name === chosen) ?? boards[0];
        return (
          board && (
            <>
              <Tools board={board} boards={boards} />
              {board.paused && <Paused board={board} />}
              <Cards key={board.name} board={board} />
            </>
          )
        );
      }}
    </Loaded>
  );
}

function Paused({ board }: { board: FullBoard }): ReactNode {
  const resume = (
    <Button onClick={() => act("board/save", { ...board, paused: false })}>{t("resume")}</Button>
  );
  return (
    <Banner icon={CirclePause} tone="needs" action={resume}>
      {t("paused")}
    </Banner>
  );
}

function Cards({ board }: { board: FullBoard }): ReactNode {
  const tasks = useOperation("task/list", { workspace: board.workspace, board: board.name });
  return (
    <Loaded query={tasks}>
      {(all) => (
        <div className="flex min-h-0 flex-1 max-lg:flex-col">
          <Columns board={board} tasks={all} />
          {board.team && <TeamPane board={board} team={board.team} tasks={all} />}
        </div>
      )}
    </Loaded>
  );
}

function Tools({ board, boards }: { board: FullBoard; boards: FullBoard[] }): ReactNode {
  const { workspace, name } = board;
  const remove = (): void =>
    confirmRemoval(t("remove-title", { name: labelOf(board) }), t("remove-hint"), () =>
      change("board/remove", { workspace, board: name }),
    );
  const addBoard = (): void =>
    editBoard({ ...(boards[0] ?? board), name: "", description: "" }, boards);
  return (
    <Toolbar>
      <Select
        label={t("choose")}
        value={name}
        choices={boards.map((each) => ({ value: each.name, label: labelOf(each) }))}
        onChange={(chosen) => chooseBoard(workspace, chosen)}
      />
      <p className="w-0 flex-1 truncate text-muted">{descriptionOf("board", board)}</p>
      <Button icon={Plus} onClick={() => addCard(workspace, name)}>
        {t("add")}
      </Button>
      <Menu align="end" trigger={<IconButton icon={Ellipsis} label={t("menu")} />}>
        <MenuItem icon={Settings2} onSelect={() => editBoard(board, boards)}>
          {t("edit")}
        </MenuItem>
        {!board.paused && (
          <MenuItem icon={Pause} onSelect={() => act("board/save", { ...board, paused: true })}>
            {t("pause")}
          </MenuItem>
        )}
        <MenuItem icon={Trash2} onSelect={remove}>
          {t("remove")}
        </MenuItem>
        <MenuSeparator />
        <MenuItem icon={SquareKanban} onSelect={addBoard}>
          {t("new")}
        </MenuItem>
        <MenuItem icon={Users} onSelect={() => startTeam(workspace)}>
          {t("new-team")}
        </MenuItem>
        <MenuItem icon={PackageOpen} onSelect={() => sharePlans(workspace)}>
          {t("share")}
        </MenuItem>
      </Menu>
    </Toolbar>
  );
}
