import type { ReactNode } from "react";
import { href } from "@/app/navigation";
import { contributions } from "@/app/registry";
import { PageBody, PageHeader } from "@/components/Page";
import { Boundary } from "@/components/States";
import { t } from "./strings";

export function SettingsPage({ param }: { param?: string }): ReactNode {
  const sections = contributions("settings");
  const section = sections.find(({ id }) => id === param) ?? sections[0];
  return (
    <>
      <PageHeader title={t("title")} />
      <div className="flex min-h-0 flex-1 max-lg:flex-col">
        <nav
          aria-label={t("title")}
          className="flex shrink-0 gap-px overflow-auto p-2 max-lg:flex-wrap max-lg:border-b lg:w-48 lg:flex-col lg:pt-5"
        >
          {sections.map(({ id, label, icon: Icon }) => (
            <a
              key={id}
              href={href("settings", id)}
              aria-current={id === section?.id ? "page" : undefined}
              className="nav-row"
            >
              <Icon className="text-muted max-sm:hidden" />
              {label}
            </a>
          ))}
        </nav>
        <PageBody key={section?.id}>
          <Boundary>{section && <section.Component />}</Boundary>
        </PageBody>
      </div>
    </>
  );
}
