import { type ReactNode, useState } from "react";
import type { Uncertain } from "@/api/generated";
import { Exact } from "@/components/Exact";
import { Checkbox } from "@/components/Form";
import { scrollable } from "@/lib/scrollable";
import { t } from "./strings";

type Ticks = { keep: string[]; overwrite: string[]; list: ReactNode };

/** Lets the person say which of the files that may be their own changes are to be rewound. */
export function useUncertain(files: Uncertain[]): Ticks {
  const [ticks, setTicks] = useState(new Map<string, boolean>());
  const isTicked = ({ path, rewound }: Uncertain): boolean => ticks.get(path) ?? rewound;
  const changedTo = (ticked: boolean): string[] =>
    files.filter((it) => isTicked(it) === ticked && it.rewound !== ticked).map(({ path }) => path);

  const list = files.length > 0 && (
    <section aria-label={t("uncertain")} className="flex flex-col gap-1">
      <h3 className="font-medium">{t("uncertain")}</h3>
      <p className="text-muted">{t("uncertain-hint")}</p>
      <div ref={scrollable} className="max-h-32 overflow-y-auto">
        {files.map((file) => (
          <Checkbox
            key={file.path}
            checked={isTicked(file)}
            onChange={(ticked) => setTicks(new Map(ticks).set(file.path, ticked))}
          >
            <span className="code min-w-0 wrap-anywhere">
              <Exact text={file.path} />
            </span>
          </Checkbox>
        ))}
      </div>
    </section>
  );
  return { keep: changedTo(false), overwrite: changedTo(true), list };
}
