import type { ComponentChildren, JSX } from "preact";
import type { Report, VariantReport } from "../../src/eval/report.ts";
import { runHref } from "../route.ts";

export interface ReportView {
  id: string;
  report: Report;
  chosen: VariantReport;
}

interface LinkProps extends ReportView {
  variant: VariantReport;
  label?: string;
  children?: ComponentChildren;
}

/** The variant's number, which ties its row to its point. Following it lists the variant's misses. */
export function VariantLink({ id, report, chosen, variant, label, children }: LinkProps): JSX.Element {
  const n = report.variants.indexOf(variant) + 1;
  return (
    <a
      class="variant"
      href={runHref(id, "report", n)}
      aria-current={variant === chosen || undefined}
      aria-label={label && `${n} ${label}`}
      title={label}
    >
      <span class={variant.baseline ? "marker baseline" : "marker"}>{n}</span>
      {children}
    </a>
  );
}
