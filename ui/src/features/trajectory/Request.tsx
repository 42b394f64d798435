import { CircleCheck, TriangleAlert } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { useOperation } from "@/api/client";
import type { ContextQuery, PastRequest } from "@/api/generated";
import { Button } from "@/components/Button";
import { Loaded } from "@/components/States";
import { toast, toastError } from "@/components/Toasts";
import { Json } from "./Json";
import { t } from "./strings";

/** What was sent to the model at one step, rebuilt from the log. */
export function Request(step: ContextQuery): ReactNode {
  const query = useOperation("session/context", step, { staleTime: "static", gcTime: 0 });
  return <Loaded query={query}>{(request) => <Body {...request} />}</Loaded>;
}

function Body({ body, exact }: PastRequest): ReactNode {
  const value: unknown = useMemo(() => JSON.parse(body), [body]);
  const copy = () =>
    navigator.clipboard.writeText(body).then(() => toast(t("request-copied")), toastError);
  return (
    <>
      <div className="flex items-center gap-2">
        {exact ? <CircleCheck className="text-done" /> : <TriangleAlert className="text-needs" />}
        <p className="min-w-0 flex-1 text-detail text-muted">
          {t(exact ? "request-exact" : "request-inexact")}
        </p>
        <Button onClick={copy}>{t("request-copy")}</Button>
      </div>
      <Json value={value} />
    </>
  );
}
