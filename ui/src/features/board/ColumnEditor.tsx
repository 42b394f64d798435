import { ArrowDown, ArrowUp, Settings2, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Work, Yield } from "@/api/generated";
import { AgentSelect } from "@/components/AgentSelect";
import { IconButton } from "@/components/Button";
import { Field, Input, Select, SelectField, TextArea } from "@/components/Form";
import { FieldRow } from "@/components/FormDialog";
import { common } from "@/lib/strings";
import { t } from "./strings";
import type { TypedColumn } from "./typedColumns";
import type { FullBoard } from "./view";
import { newWork, WORK_ICONS } from "./work";

const YIELDS: Yield[] = ["changes", "plan", "verdict"];

export function ColumnEditor(props: {
  board: FullBoard;
  column: TypedColumn;
  columns: TypedColumn[];
  onChange(columns: TypedColumn[]): void;
}): ReactNode {
  const { board, column, columns, onChange } = props;
  const { name, work } = column;
  const [open, setOpen] = useState(false);
  const place = columns.indexOf(column);
  const others = columns.toSpliced(place, 1);
  const set = (changes: Partial<TypedColumn>): void =>
    onChange(columns.with(place, { ...column, ...changes }));
  const kinds = (Object.keys(WORK_ICONS) as Work["kind"][]).filter(
    (kind) => kind !== "lead" || board.team,
  );
  const way = (outcome: "success" | "failure", among: TypedColumn[]): ReactNode => (
    <SelectField
      label={t(`column-${outcome}`)}
      value={column[outcome]}
      choices={[
        { value: "", label: t(`column-${outcome}-usual`) },
        ...among.map((it) => ({ value: it.key, label: it.name })),
      ]}
      onChange={(key) => set({ [outcome]: key })}
    />
  );
  const number = (field: "limit" | "minutes"): ReactNode => (
    <Field label={t(`column-${field}`)}>
      <Input
        inputMode="numeric"
        placeholder={field === "limit" || work.kind === "gate" ? common("no-limit") : "30"}
        value={column[field]}
        onChange={({ target }) => set({ [field]: target.value })}
      />
    </Field>
  );

  return (
    <li className="flex flex-col gap-3 py-1.5">
      <div className="flex flex-wrap items-center justify-end gap-1">
        <Input
          aria-label={t("column-name")}
          placeholder={t("column-name")}
          className="flex-1 basis-full sm:mr-1 sm:basis-28"
          value={name}
          onChange={({ target }) => set({ name: target.value })}
        />
        <Select
          label={t("column-work")}
          value={work.kind}
          choices={kinds.map((value) => ({ value, label: t(`work-${value}`) }))}
          onChange={(kind) => {
            set({ work: newWork(kind) });
            setOpen(kind === "script" || open);
          }}
        />
        <IconButton
          icon={Settings2}
          label={t("column-options", { name })}
          aria-expanded={open}
          disabled={work.kind === "end"}
          onClick={() => setOpen(!open)}
        />
        <IconButton
          icon={ArrowUp}
          label={t("column-earlier")}
          disabled={place === 0}
          onClick={() => onChange(others.toSpliced(place - 1, 0, column))}
        />
        <IconButton
          icon={ArrowDown}
          label={t("column-later")}
          disabled={place === others.length}
          onClick={() => onChange(others.toSpliced(place + 1, 0, column))}
        />
        <IconButton
          icon={X}
          label={common("remove")}
          disabled={others.length < 2}
          onClick={() => onChange(others)}
        />
      </div>
      {open && work.kind !== "end" && (
        <div className="flex flex-col gap-3 pb-2 pl-4">
          <WorkFields
            workspace={board.workspace}
            work={work}
            onChange={(next) => set({ work: next })}
          />
          <FieldRow>
            {way("success", columns.slice(place + 1))}
            {way("failure", others)}
            {number("limit")}
            {number("minutes")}
          </FieldRow>
        </div>
      )}
    </li>
  );
}

function WorkFields(props: {
  workspace: string;
  work: Work;
  onChange(work: Work): void;
}): ReactNode {
  const { workspace, work, onChange } = props;
  switch (work.kind) {
    case "agent":
      return (
        <>
          <FieldRow>
            <Field label={common("agent")}>
              <AgentSelect
                label={common("agent")}
                workspace={workspace}
                value={work.agent ?? ""}
                onChange={(agent) => onChange({ ...work, agent: agent || null })}
              />
            </Field>
            <SelectField
              label={t("column-yields")}
              value={work.yields ?? "changes"}
              choices={YIELDS.map((value) => ({ value, label: t(`yields-${value}`) }))}
              onChange={(yields) => onChange({ ...work, yields })}
            />
          </FieldRow>
          <Field label={t("column-instructions")}>
            <TextArea
              rows={2}
              value={work.instructions ?? ""}
              onChange={({ target }) => onChange({ ...work, instructions: target.value })}
            />
          </Field>
        </>
      );
    case "script":
      return (
        <Field label={t("column-source")} hint={t("column-source-hint")}>
          <TextArea
            rows={4}
            spellCheck={false}
            className="code"
            value={work.source}
            onChange={({ target }) => onChange({ ...work, source: target.value })}
          />
        </Field>
      );
    case "gate":
      return (
        <Field label={t("column-action")} hint={t("column-action-hint")}>
          <Input
            value={work.action}
            onChange={({ target }) => onChange({ ...work, action: target.value })}
          />
        </Field>
      );
    default:
      return null;
  }
}
