import type { ReactNode } from "react";
import { useChange, useOperation } from "@/api/client";
import type { ProjectLayer } from "@/api/generated";
import { Button } from "@/components/Button";
import { Row, Rows, Section } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { toast, toastError } from "@/components/Toasts";
import { formatNumber, formatTime } from "@/lib/format";
import { t } from "./strings";

/** Measuring reads every folder, so it is done when the page opens, and not after every change. */
const ON_REQUEST = { staleTime: "static", gcTime: 0 } as const;

export function Layers(): ReactNode {
  const layers = useOperation("layer/list", {}, ON_REQUEST);
  return (
    <Section title={t("layers")} description={t("layers-hint")}>
      <Loaded query={layers}>
        {(list) =>
          list.length === 0 ? (
            <EmptyState>{t("layers-empty")}</EmptyState>
          ) : (
            <Rows>
              {list.map((layer) => (
                <LayerRow key={layer.project} layer={layer} onReset={() => layers.refetch()} />
              ))}
            </Rows>
          )
        }
      </Loaded>
    </Section>
  );
}

function LayerRow({ layer, onReset }: { layer: ProjectLayer; onReset(): void }): ReactNode {
  const { project, megabytes, last_used } = layer;
  const reset = useChange("layer/reset");
  const size = t("layer-size", { megabytes: formatNumber(megabytes) });
  const onSuccess = (): void => {
    toast(t("layer-emptied", { project }));
    onReset();
  };
  return (
    <Row
      title={<span className="code font-normal wrap-anywhere">{project}</span>}
      description={last_used ? `${size} · ${formatTime(last_used)}` : size}
    >
      <Button
        busy={reset.isPending}
        onClick={() => reset.mutate({ workspace: project }, { onSuccess, onError: toastError })}
      >
        {t("layer-reset")}
      </Button>
    </Row>
  );
}
