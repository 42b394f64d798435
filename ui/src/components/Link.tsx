import type { MouseEvent, ReactNode } from "react";
import { host } from "@/api/transport";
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
