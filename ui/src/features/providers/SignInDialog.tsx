import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { call, change } from "@/api/client";
import type { AccountRef, SignIn } from "@/api/generated";
import { host } from "@/api/transport";
import { Button, CopyButton } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { ErrorText } from "@/components/States";
import { Spinner } from "@/components/Status";
import { toastError } from "@/components/Toasts";
import { common } from "@/lib/strings";
import { t } from "./strings";

type SignInProps = { account: AccountRef; name: string; onDone?(): void; onClose(): void };

export function signIn(account: AccountRef, name: string, onDone?: () => void): void {
  openDialog((close) => (
    <SignInDialog account={account} name={name} onDone={onDone} onClose={close} />
  ));
}

function SignInDialog({ account, name, onDone, onClose }: SignInProps): ReactNode {
  const [step, setStep] = useState<SignIn>();
  const [error, setError] = useState<unknown>();
  const finish = useEffectEvent(() => {
    onClose();
    onDone?.();
  });

  useEffect(() => {
    let waiting = true;
    async function run(): Promise<void> {
      const started = await call("account/sign_in", account);
      if (!waiting) return;
      setStep(started);
      // A code must be read before the browser covers it.
      if (!started.user_code) host.openUrl(started.url).catch(toastError);
      await change("account/finish_sign_in", account);
      if (waiting) finish();
    }
    run().catch((failure) => waiting && setError(failure));
    return () => {
      waiting = false;
      call("account/cancel_sign_in", account).catch(toastError);
    };
  }, [account]);

  return (
    <Dialog
      calm
      title={t("sign-in-title", { name })}
      description={t("sign-in-hint")}
      onClose={onClose}
    >
      {step?.user_code && !error && (
        <div className="flex flex-col items-center gap-1 rounded-control bg-panel p-4">
          <p className="text-muted">{t("sign-in-code")}</p>
          <p className="flex items-center gap-2 font-mono text-title">
            {step.user_code}
            <CopyButton text={step.user_code} />
          </p>
        </div>
      )}
      {!error && (
        <p role="status" className="flex items-center gap-2 text-muted">
          <Spinner /> {t("sign-in-waiting")}
        </p>
      )}
      <ErrorText error={error} />
      <DialogActions>
        <Button onClick={onClose}>{common(error ? "close" : "cancel")}</Button>
        {step && !error && (
          <Button variant="filled" onClick={() => host.openUrl(step.url).catch(toastError)}>
            {t("sign-in-open")}
          </Button>
        )}
      </DialogActions>
    </Dialog>
  );
}
