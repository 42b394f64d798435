import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { change, useOperation } from "@/api/client";
import type { ModelFacts, Provider } from "@/api/generated";
import { useSettings } from "@/api/settings";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Field, Form, Input, SelectField } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { optionalNumber, useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { ModelList } from "./ModelList";
import { t } from "./strings";

const FIELDS = ["context", "output", "inputPrice", "outputPrice"] as const;
const LABELS = {
  context: "facts-context",
  output: "facts-output",
  inputPrice: "facts-input-price",
  outputPrice: "facts-output-price",
} as const;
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
      description={t(model ? "facts-hint" : "facts-choose")}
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
  const saved = figuresOf(own);
  const { values, bind, set } = useFields({
    context: String(saved.context ?? ""),
    output: String(saved.output ?? ""),
    inputPrice: String(saved.inputPrice ?? ""),
    outputPrice: String(saved.outputPrice ?? ""),
    patches: String(own?.apply_patch ?? ""),
  });
  const save = useMutation({ mutationFn: submit, onSuccess: onClose, gcTime: 0 });

  async function submit(): Promise<void> {
    const context = optionalNumber(values.context, 1);
    const output = optionalNumber(values.output, 1);
    const inputPrice = optionalNumber(values.inputPrice, 0, true);
    const outputPrice = optionalNumber(values.outputPrice, 0, true);
    // A price is whole or absent, so the half that was not typed stays as it is known.
    const price = (inputPrice ?? outputPrice) !== null && {
      ...(own?.price ?? listed?.price),
      input: inputPrice ?? known.inputPrice ?? 0,
      output: outputPrice ?? known.outputPrice ?? 0,
    };
    const facts = {
      ...own,
      context_tokens: context,
      output_tokens: output,
      price: price || null,
      apply_patch: values.patches ? values.patches === "true" : null,
    };
    const value: object = JSON.parse(JSON.stringify(facts, (_, it) => it ?? undefined));
    const path = ["providers", provider.id, "models", model];
    await change("settings/set", { path, value: Object.keys(value).length > 0 ? value : null });
  }

  return (
    <Form className="flex flex-col gap-3" onSubmit={() => save.mutate()}>
      <div className="grid gap-3 sm:grid-cols-2">
        {FIELDS.map((field, index) => (
          <Field key={field} label={t(LABELS[field])}>
            <Input
              autoFocus={index === 0}
              inputMode={field.endsWith("Price") ? "decimal" : "numeric"}
              placeholder={String(known[field] ?? common("unknown"))}
              className="tabular-nums"
              {...bind(field)}
            />
          </Field>
        ))}
      </div>
      <SelectField
        label={t("facts-patches")}
        hint={t("facts-patches-hint")}
        value={values.patches}
        choices={[
          { value: "", label: t("facts-patches-catalog") },
          { value: "true", label: t("facts-patches-on") },
          { value: "false", label: t("facts-patches-off") },
        ]}
        onChange={(patches) => set({ patches })}
      />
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
