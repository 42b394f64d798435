import { clsx } from "clsx";
import { PanelLeft } from "lucide-react";
import type { ReactNode } from "react";
import { useMachine } from "@/api/machines";
import { keysFor } from "@/app/actions";
import { toggleSidebar, useSidebar } from "@/app/layout";
import { navigate, useRoute } from "@/app/navigation";
import { contributions } from "@/app/registry";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { IconButton } from "./Button";
import { Chevron } from "./Chevron";
import { MachineMenu, MachineTag } from "./MachineMenu";

/** The top line of every page. It offers the sidebar while that is hidden. */
export function PageHeader(props: {
  title: string;
  /** The page that this one is a part of. */
  within?: { label: string; href: string; onClick?(): void };
  children?: ReactNode;
}): ReactNode {
  const { title, within, children } = props;
  const sidebar = useSidebar();
  return (
    <header className="flex h-11 shrink-0 items-center gap-2 border-b pr-2.5 pl-4">
      {(sidebar.floats || !sidebar.open) && (
        <IconButton
          icon={PanelLeft}
          label={common("show-sidebar")}
          keys={keysFor("sidebar.toggle")}
          className="-ml-1"
          onClick={toggleSidebar}
        />
      )}
      {within && (
        <>
          <a
            href={within.href}
            onClick={within.onClick}
            className="max-w-40 shrink-0 truncate text-muted hover:text-ink"
          >
            {within.label}
          </a>
          <Chevron open={false} className="-mx-1" />
        </>
      )}
      <h1 className="min-w-12 truncate font-medium">{title}</h1>
      <PageMachine />
      {children}
    </header>
  );
}

/** Which machine the page is about. One that every machine has can be switched. */
function PageMachine(): ReactNode {
  const machine = useMachine();
  const { page, param } = useRoute();
  const { nav, spansMachines } = contributions("pages").find(({ id }) => id === page) ?? {};
  if (spansMachines) return null;
  if (!nav && page !== "home") return <MachineTag machine={machine} />;
  // Any other page's parameter names something of one machine's.
  const kept = page === "settings" ? param : undefined;
  return <MachineMenu value={machine} onChange={(chosen) => navigate(page, kept, chosen)} />;
}

/** The line under the header that holds a page's tabs or tools. */
export function Toolbar({ children }: { children: ReactNode }): ReactNode {
  return (
    <div className="flex shrink-0 items-center justify-between gap-2 overflow-x-auto border-b px-4 py-2">
      {children}
    </div>
  );
}

/** What scrolls under the header: a column of sections. */
export function PageBody({ wide, children }: { wide?: boolean; children: ReactNode }): ReactNode {
  return (
    <div ref={scrollable} className="relative min-h-0 min-w-0 flex-1 overflow-y-auto">
      <div className={clsx("column flex min-h-full flex-col gap-8 py-6", wide && "max-w-280!")}>
        {children}
      </div>
    </div>
  );
}

export function Section(props: {
  title: string;
  description?: string;
  action?: ReactNode;
  children?: ReactNode;
}): ReactNode {
  return (
    <section aria-label={props.title} className="flex flex-col gap-3">
      <header className="flex items-end gap-4">
        <div className="min-w-0 flex-1">
          <h2 className="text-prose font-semibold">{props.title}</h2>
          {props.description && <p className="text-muted">{props.description}</p>}
        </div>
        {props.action}
      </header>
      {props.children}
    </section>
  );
}

/** `Row`s between hairlines. */
export function Rows({ children }: { children: ReactNode }): ReactNode {
  return <ul className="divide-y border-y empty:hidden">{children}</ul>;
}

/** A name and what it means on the left, its controls on the right. */
export function Row(props: {
  icon?: ReactNode;
  title: ReactNode;
  /** Makes the whole row a link. */
  href?: string;
  description?: ReactNode;
  children?: ReactNode;
}): ReactNode {
  return (
    <li className="relative flex min-h-11 flex-wrap items-center gap-x-4 gap-y-2 py-2">
      <div className="flex min-w-0 flex-1 basis-44 gap-2.5">
        {props.icon && <span className="pt-0.5">{props.icon}</span>}
        <div className="min-w-0 wrap-anywhere">
          <div className="font-medium">
            {props.href ? (
              <a
                href={props.href}
                className="after:absolute after:-inset-x-2 after:inset-y-0 after:rounded-control hover:after:bg-hover"
              >
                {props.title}
              </a>
            ) : (
              props.title
            )}
          </div>
          {props.description && <div className="text-detail text-muted">{props.description}</div>}
        </div>
      </div>
      {props.children && (
        <div className="relative flex max-w-full items-center gap-2">{props.children}</div>
      )}
    </li>
  );
}
