import { type ReactNode, useState } from "react";
import { change } from "@/api/client";
import type { Task } from "@/api/generated";
import { NoteForm } from "@/components/NoteForm";
import { Section } from "@/components/Page";
import { formatTime } from "@/lib/format";
import { t } from "./strings";

export function Comments({ task }: { task: Task }): ReactNode {
  const [typed, setTyped] = useState("");
  return (
    <Section title={t("comments")} description={t("comments-hint")}>
      {task.comments.map(({ text, time }) => (
        <article key={time} className="flex items-baseline gap-4">
          <p className="min-w-0 flex-1 text-prose whitespace-pre-wrap wrap-anywhere">{text}</p>
          <span className="text-detail text-muted tabular-nums">{formatTime(time)}</span>
        </article>
      ))}
      <NoteForm
        label={t("comment-write")}
        verb={t("comment")}
        text={typed}
        onChange={setTyped}
        send={(text) => change("task/change", { task: task.id, change: { kind: "comment", text } })}
      />
    </Section>
  );
}
