import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { ErrorBoundary, type FallbackProps } from "react-error-boundary";
import { messageOf } from "@/api/error";
import { common } from "@/lib/strings";
import { Button } from "./Button";
import { Sentence } from "./Sentence";
import { Spinner, TONES, type Tone } from "./Status";

type MessageProps = { icon?: LucideIcon; action?: ReactNode; children: ReactNode };

/** One sentence and one action, in the middle of the space it is given. */
export function EmptyState({ icon: Icon, action, children }: MessageProps): ReactNode {
  return (
    <div className="flex flex-1 flex-col items-center justify-center gap-3 p-8 text-center text-muted">
      {Icon && <Icon className="size-5" />}
      <p className="max-w-96 text-balance wrap-anywhere">{children}</p>
      {action && <div className="text-ink">{action}</div>}
    </div>
  );
}

export function ErrorState(props: { error: unknown; onRetry(): void }): ReactNode {
  const retry = <Button onClick={props.onRetry}>{common("retry")}</Button>;
  return (
    <EmptyState icon={CircleAlert} action={retry}>
      <Sentence text={messageOf(props.error)} />
    </EmptyState>
  );
}

/** A form's error, under its fields. */
export function ErrorText({ error }: { error: unknown }): ReactNode {
  if (!error) return null;
  return (
    <p role="alert" className="text-failed wrap-anywhere">
      <Sentence text={messageOf(error)} />
    </p>
  );
}

/** Waits a moment before it shows, since most answers come sooner. */
export function Loading(): ReactNode {
  return (
    <div
      role="status"
      aria-label={common("loading")}
      className="flex flex-1 animate-[appear_120ms_300ms_both] items-center justify-center p-4 text-muted"
    >
      <Spinner />
    </div>
  );
}

/** Draws a query's answer, or its loading or error state. */
export function Loaded<Data>(props: {
  query: Pick<UseQueryResult<Data, Error>, "data" | "error"> & { refetch(): unknown };
  children(data: Data): ReactNode;
}): ReactNode {
  const { data, error, refetch } = props.query;
  if (data !== undefined) return props.children(data);
  return error ? <ErrorState error={error} onRetry={() => refetch()} /> : <Loading />;
}

/** A quiet line across the top of a pane. */
export function Banner(props: MessageProps & { tone?: Tone }): ReactNode {
  const { icon: Icon, tone = "muted", action, children } = props;
  return (
    <div
      role="status"
      className="flex min-h-9 shrink-0 items-center gap-2 border-b bg-panel px-4 py-1"
    >
      {Icon && <Icon className={TONES[tone]} />}
      <p className="min-w-0 flex-1 wrap-anywhere">{children}</p>
      {action}
    </div>
  );
}

function Crashed({ error, resetErrorBoundary }: FallbackProps): ReactNode {
  const message = common("crashed", { message: messageOf(error) });
  return <ErrorState error={message} onRetry={resetErrorBoundary} />;
}

/** Keeps a crash inside it from taking the rest of the window along. */
export function Boundary(props: { resetKeys?: unknown[]; children: ReactNode }): ReactNode {
  return (
    <ErrorBoundary FallbackComponent={Crashed} resetKeys={props.resetKeys}>
      {props.children}
    </ErrorBoundary>
  );
}
