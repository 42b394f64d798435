import { type ReactNode, useState } from "react";
import { useChange, useOperation } from "@/api/client";
import type { ModelFacts, Provider } from "@/api/generated";
import { useSettings } from "@/api/settings";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Field, Form, Input } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { common } from "@/lib/strings";
import { ModelList } from "./ModelList";
import { t } from "./strings";

const FIELDS = ["context", "output", "inputPrice", "outputPrice"] as const;
type Figures = Record<(typeof FIELDS)[number], number | null | undefined>;
type FactsProps = { provider: Provider; onClose(): void };

export function editFacts(provider: Provider): void {
  openDialog((close) => <FactsDialog provider={provider} onClose={close} />);
}

function figuresOf(facts?: ModelFacts): Figures {
  return {
    context: facts?.context_tokens,
    output: facts?.output_tokens,
    inputPrice: facts?.price?.input,
    outputPrice: facts?.price?.output,
  };
}

/** Corrects the catalog's sizes and prices of one model, or gives those that it lacks. */
function FactsDialog(props: FactsProps): ReactNode {
  const { provider, onClose } = props;
  const [model, setModel] = useState<string>();
  return (
    <Dialog
      title={model ?? t("facts")}
      description={t(model ? "facts.hint" : "facts.choose")}
      onClose={onClose}
    >
      {model ? (
        <FactsForm {...props} model={model} />
      ) : (
        <div className="flex min-h-0 flex-col rounded-control border">
          <ModelList providers={[provider]} onPick={(_, picked) => setModel(picked)} />
        </div>
      )}
    </Dialog>
  );
}

function FactsForm({ provider, model, onClose }: FactsProps & { model: string }): ReactNode {
  const own = useSettings().providers?.[provider.id]?.models?.[model];
  const listed = useOperation(
    "provider/models",
    { provider: provider.id },
    { staleTime: "static", gcTime: 0 },
  ).data?.find(({ id }) => id === model);
  const known = figuresOf(listed);
  const [figures, setFigures] = useState(figuresOf(own));
  const save = useChange("settings/set");

  function submit(): void {
    const { context, output, inputPrice, outputPrice } = figures;
    // A price is whole or absent, so the half that was not typed stays as it is known.
    const price = (inputPrice ?? outputPrice ?? null) !== null && {
      ...(own?.price ?? listed?.price),
      input: inputPrice ?? known.inputPrice ?? 0,
      output: outputPrice ?? known.outputPrice ?? 0,
    };
    const facts = { ...own, context_tokens: context, output_tokens: output, price: price || null };
    const value: object = JSON.parse(JSON.stringify(facts, (_, it) => it ?? undefined));
    const path = ["providers", provider.id, "models", model];
    save.mutate(
      { path, value: Object.keys(value).length > 0 ? value : null },
      { onSuccess: onClose },
    );
  }

  return (
    <Form className="flex flex-col gap-3" onSubmit={submit}>
      <div className="grid gap-3 sm:grid-cols-2">
        {FIELDS.map((field, index) => (
          <Field key={field} label={t(`facts.${field}`)}>
            <Input
              autoFocus={index === 0}
              type="number"
              min={field.endsWith("Price") ? 0 : 1}
              step={field.endsWith("Price") ? "any" : 1}
              placeholder={String(known[field] ?? common("unknown"))}
              className="tabular-nums"
              defaultValue={figures[field] ?? ""}
              onChange={({ target }) =>
                setFigures({ ...figures, [field]: target.value ? target.valueAsNumber : null })
              }
            />
          </Field>
        ))}
      </div>
      <ErrorText error={save.error} />
      <DialogActions>
        <Button onClick={onClose}>{common("cancel")}</Button>
        <Button type="submit" variant="filled" busy={save.isPending}>
          {common("save")}
        </Button>
      </DialogActions>
    </Form>
  );
}
