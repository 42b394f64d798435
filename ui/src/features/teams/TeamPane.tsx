import { type ReactNode, useState } from "react";
import { change, useOperation } from "@/api/client";
import type { Letter, SessionId, Task, Team } from "@/api/generated";
import { useSession } from "@/api/sessions";
import { href } from "@/app/navigation";
import { Select } from "@/components/Form";
import { NoteForm } from "@/components/NoteForm";
import { StatusIcon } from "@/components/Status";
import type { FullBoard } from "@/features/board/view";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { t } from "./strings";

const LEAD = "lead";

function nameOf(sender: string): string {
  return sender === "person" ? common("you") : sender === LEAD ? t("lead") : sender;
}

/** Who is in a team and what each works on, over what they have written to each other. */
export function TeamPane(props: { board: FullBoard; team: Team; tasks: Task[] }): ReactNode {
  const { team, tasks } = props;
  const reference = { workspace: props.board.workspace, board: props.board.name };
  const { data: letters = [] } = useOperation("team/letters", reference);
  const [to, setTo] = useState(LEAD);
  const [text, setText] = useState("");
  const names = [LEAD, ...team.members.map(({ name }) => name)];
  return (
    <aside
      aria-label={t("title")}
      className="flex shrink-0 flex-col max-lg:h-1/2 max-lg:border-t lg:w-80 lg:border-l"
    >
      <ul className="max-h-1/2 shrink-0 overflow-y-auto border-b p-2">
        <Seat name={t("lead")} doing={t("lead-role")} session={team.lead} />
        {team.members.map(({ name, role }) => {
          const task = tasks.find(
            ({ assignee, state }) => assignee === name && state === "running",
          );
          return (
            <Seat
              key={name}
              name={name}
              doing={task?.title ?? role}
              session={task?.visits.at(-1)?.session}
            />
          );
        })}
      </ul>
      <section
        aria-label={t("letters")}
        ref={scrollable}
        className="flex min-h-0 flex-1 flex-col-reverse overflow-y-auto -outline-offset-2"
      >
        <div className="mb-auto flex flex-col gap-3 p-4">
          {letters.length === 0 && <p className="text-muted">{t("letters-none")}</p>}
          {letters.map((letter) => (
            <LetterView key={letter.id} letter={letter} />
          ))}
        </div>
      </section>
      <div className="p-2">
        <NoteForm
          label={t("write", { name: nameOf(to) })}
          verb={common("send")}
          text={text}
          onChange={setText}
          send={(said) => change("team/send", { ...reference, to, text: said })}
        >
          <Select
            label={t("to")}
            value={to}
            choices={names.map((value) => ({ value, label: nameOf(value) }))}
            onChange={setTo}
          />
        </NoteForm>
      </div>
    </aside>
  );
}

function Seat(props: { name: string; doing: string; session?: SessionId | null }): ReactNode {
  const { name, doing, session } = props;
  const words = (
    <>
      <span className="shrink-0 font-medium">{name}</span>
      <span className="truncate text-muted">{doing}</span>
    </>
  );
  return (
    <li>
      {session ? (
        <a href={href("session", session)} className="nav-row">
          <SessionStatus session={session} />
          {words}
        </a>
      ) : (
        <span className="flex h-7 items-center gap-2 pr-2 pl-8">{words}</span>
      )}
    </li>
  );
}

function SessionStatus({ session }: { session: SessionId }): ReactNode {
  return <StatusIcon status={useSession(session).data?.status ?? "new"} />;
}

function LetterView({ letter: { from, to, text, delivered } }: { letter: Letter }): ReactNode {
  return (
    <article>
      <p className="text-detail text-muted">
        {t(delivered ? "letter" : "letter-waiting", { from: nameOf(from), to: nameOf(to) })}
      </p>
      <p className="whitespace-pre-wrap wrap-anywhere">{text}</p>
    </article>
  );
}
