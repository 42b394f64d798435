import { useMutation } from "@tanstack/react-query";
import type { ReactNode, Ref } from "react";
import { Button } from "./Button";
import { Form, submitOnEnter } from "./Form";
import { ErrorText } from "./States";

/** Writes a plain message to something that is no session. Enter sends it. */
export function NoteForm(props: {
  label: string;
  verb: string;
  text: string;
  onChange(text: string): void;
  send(text: string): Promise<unknown>;
  ref?: Ref<HTMLTextAreaElement>;
  /** Before the button that sends. */
  children?: ReactNode;
}): ReactNode {
  const { label, verb, text, onChange, send, ref, children } = props;
  const sending = useMutation({ mutationFn: send, onSuccess: () => onChange(""), gcTime: 0 });
  const ready = text.trim() !== "" && !sending.isPending;
  const submit = (): void => void (ready && sending.mutate(text));
  return (
    <Form className="flex flex-col gap-1" onSubmit={submit}>
      <ErrorText error={sending.error} />
      <div className="rounded-dialog border border-input/60 bg-raised has-[textarea:focus]:border-accent">
        <textarea
          ref={ref}
          rows={2}
          aria-label={label}
          placeholder={label}
          readOnly={sending.isPending}
          className="block w-full resize-none px-3 pt-2 text-prose outline-none"
          value={text}
          onChange={(event) => onChange(event.target.value)}
          onKeyDown={submitOnEnter}
        />
        <div className="flex flex-wrap items-center gap-0.5 p-1.5">
          {children}
          <Button type="submit" variant="filled" disabled={!ready} className="ml-auto">
            {verb}
          </Button>
        </div>
      </div>
    </Form>
  );
}
