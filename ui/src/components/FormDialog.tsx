import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { reveal } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { Button } from "./Button";
import { Dialog, DialogActions, openDialog } from "./Dialog";
import { Form } from "./Form";
import { ErrorText } from "./States";

type FormDialogProps = {
  title: string;
  description?: string;
  wide?: boolean;
  /** Names the button that submits. */
  verb?: string;
  /** For what cannot be taken back: no button has the focus. */
  grave?: boolean;
  ready?: boolean;
  /** Buttons at the start of the last line. */
  aside?: ReactNode;
  /** What it throws is shown in place. Otherwise the dialog closes. */
  submit(): Promise<unknown>;
  onClose(): void;
  children?: ReactNode;
};

export function FormDialog(props: FormDialogProps): ReactNode {
  const { verb = common("save"), grave, ready = true, aside, submit, children, ...dialog } = props;
  const saving = useMutation({ mutationFn: submit, onSuccess: props.onClose, gcTime: 0 });
  return (
    <Dialog {...dialog} calm={grave}>
      <Form
        className="flex min-h-0 flex-col gap-3"
        onSubmit={() => ready && !saving.isPending && saving.mutate()}
      >
        <div className="-m-1 flex min-h-0 flex-col gap-3 overflow-y-auto p-1 *:shrink-0 empty:hidden">
          {children}
        </div>
        <ErrorText error={saving.error} />
        <DialogActions>
          {aside && <span className="mr-auto">{aside}</span>}
          <Button onClick={props.onClose}>{common("cancel")}</Button>
          <Button
            type="submit"
            variant={grave ? "danger" : "filled"}
            disabled={!ready}
            busy={saving.isPending}
          >
            {verb}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}

/** Asks before something that cannot be taken back. */
export function confirmRemoval(
  title: string,
  description: string,
  remove: () => Promise<unknown>,
): void {
  openDialog((close) => (
    <FormDialog
      grave
      title={title}
      description={description}
      verb={common("remove")}
      submit={remove}
      onClose={close}
    />
  ));
}

/** Fields side by side, as far as there is room. */
export function FieldRow({ children }: { children: ReactNode }): ReactNode {
  return <div className="flex flex-wrap gap-3 *:flex-1 *:basis-24">{children}</div>;
}

/** Fields that most people never need. */
export function MoreFields({
  label,
  children,
}: {
  label?: string;
  children: ReactNode;
}): ReactNode {
  return (
    <details onToggle={({ currentTarget }) => reveal(currentTarget)}>
      <summary className="w-fit cursor-default rounded-control py-1 text-muted hover:text-ink">
        {label ?? common("more-options")}
      </summary>
      <div className="flex flex-col gap-3 pt-2">{children}</div>
    </details>
  );
}
