import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useEffectEvent } from "react";
import { call } from "@/api/client";
import type { LinkState } from "@/api/generated";
import { useRemotes } from "@/api/remotes";
import { Button } from "@/components/Button";
import { Dialog, DialogActions } from "@/components/Dialog";
import { Sentence } from "@/components/Sentence";
import { ErrorText } from "@/components/States";
import { Spinner } from "@/components/Status";
import { common } from "@/lib/strings";
import { t } from "./strings";

type ConnectDialogProps = { remote: string; onConnected(): void; onClose(): void };

export function ConnectDialog({ remote, onConnected, onClose }: ConnectDialogProps): ReactNode {
  const state = useRemotes().find(({ name }) => name === remote)?.state;
  const attempt = useMutation({
    async mutationFn(installs: boolean): Promise<LinkState> {
      if (installs) await call("remote/install", { remote });
      return call("remote/connect", { remote });
    },
    gcTime: 0,
  });
  const { mutate, isPending, variables: installs } = attempt;
  useEffect(() => mutate(false), [mutate]);

  const isUp = state?.kind === "connected";
  const finish = useEffectEvent(onConnected);
  useEffect(() => {
    if (isUp) finish();
  }, [isUp]);

  const failure = state?.kind === "lost" || state?.kind === "failed" ? state : undefined;
  const offersInstall = state?.kind === "failed" && state.needs_install;
  return (
    <Dialog title={t("connect-to", { remote })} onClose={onClose}>
      {isPending || !failure ? (
        !attempt.error && (
          <p role="status" className="flex items-center gap-2 text-muted">
            <Spinner />
            {t(installs ? "installing" : "state-connecting")}
          </p>
        )
      ) : (
        <p role="alert" className="wrap-anywhere">
          <Sentence text={failure.why} />
        </p>
      )}
      {offersInstall && !isPending && <p className="text-muted">{t("install-hint")}</p>}
      <ErrorText error={attempt.error} />
      <DialogActions>
        <Button onClick={onClose}>{common("close")}</Button>
        <Button
          variant={offersInstall ? "outline" : "filled"}
          disabled={isPending}
          onClick={() => mutate(false)}
        >
          {common("retry")}
        </Button>
        {offersInstall && (
          <Button variant="filled" disabled={isPending} onClick={() => mutate(true)}>
            {t("install")}
          </Button>
        )}
      </DialogActions>
    </Dialog>
  );
}
