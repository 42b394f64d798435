import { MessageCircleQuestion } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Question } from "@/api/generated";
import { Button } from "@/components/Button";
import { Form, Input } from "@/components/Form";
import { Markdown } from "@/components/Markdown";
import { english, localize } from "@/lib/localize";
import { Card, type CardProps, useAnswer } from "./Card";
import { t } from "./strings";

export function QuestionCard({
  item,
  question,
  aside,
}: CardProps & { question: Question }): ReactNode {
  const [text, setText] = useState("");
  const { sent, send } = useAnswer(item);
  const options = new Map(question.options.map((option) => [english(option), option]));
  const footer = (
    <Form className="flex gap-2" onSubmit={() => send({ kind: "reply", text: text.trim() })}>
      <Input
        aria-label={t("answer")}
        placeholder={t("answer")}
        className="w-0 flex-1"
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <Button disabled={sent} onClick={() => send({ kind: "deny" })}>
        {t("decline")}
      </Button>
      <Button type="submit" variant="filled" disabled={sent || !text.trim()}>
        {t("reply")}
      </Button>
    </Form>
  );
  return (
    <Card icon={MessageCircleQuestion} title={t("question")} aside={aside} footer={footer}>
      <Markdown text={localize(question.text)} />
      <div className="flex flex-wrap gap-2 empty:hidden">
        {[...options].map(([reply, option]) => (
          <Button
            key={reply}
            disabled={sent}
            className="h-auto! min-h-7 shrink! py-0.75 text-left whitespace-normal!"
            onClick={() => send({ kind: "reply", text: reply })}
          >
            {localize(option)}
          </Button>
        ))}
      </div>
    </Card>
  );
}
