import type { MouseEvent, ReactNode } from "react";
import { useMachine } from "@/api/machines";
import { host } from "@/api/transport";
import { href as addressOf } from "@/app/navigation";
import { toastError } from "./Toasts";

/** Opens in the system's browser. Anything but a web or mail address stays plain text. */
export function ExternalLink(props: { href?: string; children?: ReactNode }): ReactNode {
  const { href, children } = props;
  if (!href || !/^(https?:\/\/|mailto:)/i.test(href)) return children;

  const open = (event: MouseEvent): void => {
    if (event.button > 1) return;
    event.preventDefault();
    host.openUrl(href).catch(toastError);
  };
  return (
    <a
      href={href}
      title={href}
      rel="noreferrer"
      className="text-accent"
      onClick={open}
      onAuxClick={open}
    >
      {children}
    </a>
  );
}

/** Leads to another page of the window. */
export function PageLink(props: {
  page: string;
  param?: string;
  onClick?(): void;
  children: ReactNode;
}): ReactNode {
  return (
    <a
      href={addressOf(props.page, props.param, useMachine())}
      className="text-accent hover:underline"
      onClick={props.onClick}
    >
      {props.children}
    </a>
  );
}
