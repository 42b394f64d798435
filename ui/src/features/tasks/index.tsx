import { SquareKanban } from "lucide-react";
import type { ReactNode } from "react";
import { act, useOperation } from "@/api/client";
import type { Task, TaskId } from "@/api/generated";
import { titleOf } from "@/api/sessions";
import { navigate } from "@/app/navigation";
import type { ComposerTarget, Feature, SlashCommand } from "@/app/registry";
import { Button } from "@/components/Button";
import { deferred, deferredAction } from "@/components/deferred";
import { Banner } from "@/components/States";
import { editDraft } from "@/features/composer/drafts";
import { draftKey } from "@/features/composer/send";
import { t } from "./strings";

const addCard = deferredAction(() => import("./CardDialog"), "addCard");
const sharePlans = deferredAction(() => import("./ShareDialog"), "sharePlans");

const FLOWS = ["start-task", "ship", "mission", "prototype", "handoff"] as const;
const TITLE_CHARACTERS = 80;

const show = ({ id }: Task): void => navigate("task", id);

/** A flow is a card on the board of that name. If it cannot be made, the command comes back. */
async function startFlow(board: string, target: ComposerTarget, text: string): Promise<void> {
  const { workspace, session, options } = target;
  const handsOver = board === "handoff" && session;
  if (!text && !handsOver) return addCard(workspace, board, show, options.mode);
  const start = [...(text.split("\n")[0] ?? "")].slice(0, TITLE_CHARACTERS).join("");
  const title = handsOver ? t("handoff", { title: titleOf(session) }) : start;
  const description = title === text ? "" : text;
  const task = await act("task/create", {
    workspace,
    board,
    title,
    description,
    from: session?.id,
    mode: options.mode,
  });
  if (task) show(task);
  else editDraft(draftKey(target), (draft) => ({ text: draft.text || `/${board} ${text}` }));
}

function TaskBanner({ id }: { id: TaskId }): ReactNode {
  const task = useOperation("task/get", { task: id }).data?.task;
  return (
    task && (
      <Banner icon={SquareKanban} action={<Button onClick={() => show(task)}>{t("open")}</Button>}>
        {t("banner", { title: task.title ?? "" })}
      </Banner>
    )
  );
}

export default {
  pages: [
    { id: "task", within: "board", Component: deferred(() => import("./TaskPage"), "TaskPage") },
  ],
  banners: [
    {
      id: "task",
      order: 5,
      Component: ({ session: { purpose } }) =>
        purpose?.kind === "task" && <TaskBanner id={purpose.task} />,
    },
  ],
  slashCommands: [
    ...FLOWS.map(
      (name): SlashCommand => ({
        name,
        argument: t(name === "handoff" ? "argument-handoff" : "argument"),
        description: t(`flow-${name}`),
        run: (target, text) => startFlow(name, target, text),
      }),
    ),
    {
      name: "proposal-share",
      description: t("share"),
      run: ({ workspace }) => sharePlans(workspace),
    },
  ],
} satisfies Feature;
