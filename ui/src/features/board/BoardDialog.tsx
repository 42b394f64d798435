import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { change } from "@/api/client";
import { Button } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { Checkbox, Field, Input, TextArea } from "@/components/Form";
import { FieldRow, FormDialog, MoreFields } from "@/components/FormDialog";
import { entriesOf, optionalNumber, useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { ColumnEditor } from "./ColumnEditor";
import { t } from "./strings";
import { parseColumns, type TypedColumn, typedColumns } from "./typedColumns";
import { chooseBoard, type FullBoard, labelOf } from "./view";

/** A board without a name is a new one, which may not take that of one of `boards`. */
export function editBoard(board: FullBoard, boards: FullBoard[]): void {
  openDialog((close) => <BoardDialog board={board} boards={boards} onClose={close} />);
}

function BoardDialog(props: { board: FullBoard; boards: FullBoard[]; onClose(): void }): ReactNode {
  const { board, boards, onClose } = props;
  const { values, set, bind } = useFields({
    name: board.name,
    description: board.description,
    checks: board.checks.join("\n"),
    concurrency: String(board.concurrency ?? ""),
    returns: String(board.returns ?? ""),
    inPlace: board.in_place,
    columns: typedColumns(board.columns),
  });
  const { columns } = values;
  const name = values.name.trim();

  async function save(): Promise<void> {
    if (!board.name && boards.some((other) => other.name === name))
      throw new Error(t("taken", { name }));
    await change("board/save", {
      ...board,
      name,
      description: values.description,
      checks: entriesOf(values.checks),
      concurrency: optionalNumber(values.concurrency, 1),
      returns: optionalNumber(values.returns),
      in_place: values.inPlace,
      columns: parseColumns(columns),
    });
    chooseBoard(board.workspace, name);
  }

  function addColumn(): void {
    const key = String(Math.max(...columns.map((column) => Number(column.key))) + 1);
    const column: TypedColumn = {
      key,
      name: "",
      work: { kind: "plain" },
      success: "",
      failure: "",
      limit: "",
      minutes: "",
    };
    set({ columns: columns.toSpliced(-1, 0, column) });
  }

  return (
    <FormDialog
      wide
      title={board.name ? labelOf(board) : t("new-title")}
      ready={name !== ""}
      submit={save}
      onClose={onClose}
    >
      {!board.name && (
        <Field label={common("name")}>
          <Input autoFocus {...bind("name")} />
        </Field>
      )}
      <Field label={t("shared-checks")} hint={common("checks-hint")}>
        <TextArea rows={2} spellCheck={false} className="code" {...bind("checks")} />
      </Field>
      <fieldset className="min-w-0">
        <legend className="pb-1 font-medium">{t("columns")}</legend>
        <ol className="divide-y border-y">
          {columns.map((column) => (
            <ColumnEditor
              key={column.key}
              board={board}
              column={column}
              columns={columns}
              onChange={(next) => set({ columns: next })}
            />
          ))}
        </ol>
        <Button variant="ghost" icon={Plus} className="mt-1" onClick={addColumn}>
          {t("column-add")}
        </Button>
      </fieldset>
      <MoreFields>
        <Field label={t("description")}>
          <Input {...bind("description")} />
        </Field>
        <FieldRow>
          <Field label={t("concurrency")}>
            <Input inputMode="numeric" placeholder="4" {...bind("concurrency")} />
          </Field>
          <Field label={t("most-returns")}>
            <Input inputMode="numeric" placeholder="3" {...bind("returns")} />
          </Field>
        </FieldRow>
        <Checkbox checked={values.inPlace} onChange={(inPlace) => set({ inPlace })}>
          {t("in-place")}
        </Checkbox>
      </MoreFields>
    </FormDialog>
  );
}
