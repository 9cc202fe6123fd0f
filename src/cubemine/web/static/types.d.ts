// The API's replies, as /openapi.json describes them, and the page's own state.

type Path = string[];

interface Level {
  name: string;
  dimension: string;
  group: string;
  path: string[];
  child: string | null;
  is_time: boolean;
  is_period: boolean;
  size: number | null;
}

interface Cube {
  name: string;
  rows: number;
  first_day: string | null;
  last_day: string | null;
  measures: string[];
  plain_measures: string[];
  levels: Level[];
  periods: Record<string, string[]>;
  latest: string | null;
  has_last_year: boolean;
  has_baskets: boolean;
  item_level: string | null;
}

interface Catalogue {
  holder: string | null;
  role: string | null;
  is_limited: boolean;
  cubes: Cube[];
}

interface Heading {
  levels: string[];
  path: Path;
  names: string[];
  depth: number;
  can_open: boolean;
  listed: number;
  has_more: boolean;
  is_other: boolean;
}

interface Grid {
  measures: string[];
  row_levels: string[];
  column_levels: string[];
  rows: Heading[];
  columns: Heading[];
  values: unknown[][];
  shown: string[][];
  notes: string[];
  chart: object | null;
  charted: number[];
}

interface Table {
  columns: string[];
  numeric: boolean[];
  rows: unknown[][];
  shown: string[][];
  count: number;
  notes: string[];
}

interface Headline {
  shown: string;
  change: { fraction: number; against: string; earlier: string; notes: string[] } | null;
  trend: { period: string; value: number | null }[];
}

interface Finding {
  words: string[];
  table: Table;
  chart: object | null;
  notes: string[];
}

interface Status {
  facts: Record<string, { rejected: number }>;
  stale: string[];
  loads: {
    load: number;
    finished: string;
    files: number;
    loaded: number;
    removed: number;
    rejected: number;
    undone: boolean;
  }[];
  held: string[];
  results: Record<string, string>;
}

interface Where {
  level: string;
  members: string[];
  exclude?: boolean;
}

/** A filter, with the names to show for its members' keys. */
interface Filter extends Where {
  names: string[];
}

interface Member {
  level: string;
  key: string;
  name: string;
}

interface Axis {
  levels: string[];
  open: Path[];
  longer: { path: Path; count: number }[];
}

type Side = "rows" | "columns";

/** A question about one cell, which the side panel answers. */
interface Ask {
  kind: "forecast" | "why" | "rules" | "clusters" | "facts" | "sql";
  members: Member[];
  measure: string;
  options?: Record<string, string>;
}

/** All that the address holds. */
interface View {
  cube: string;
  period: string;
  filters: Filter[];
  /** Each step of a drill-down, with the row levels that it left. */
  trail: { members: Member[]; rows: string[] }[];
  measures: string[];
  rows: Axis;
  columns: Axis;
  sort: { measure: string | null; descending: boolean; column: Path } | null;
  top: number | null;
  compare: boolean;
  ask: Ask | null;
}

/** What most components take. `go` makes a step that Back undoes. */
interface Exploring {
  cube: Cube;
  view: View;
  go(changes: Partial<View>): void;
}

interface Answer<T> {
  /** While another is pending, the last one. */
  data?: T;
  error?: Error & { status?: number };
  pending: boolean;
  progress?: string;
  again(): void;
  cancel(): void;
}

interface Choice {
  label: string;
  hint?: string;
  group?: string;
  checked?: boolean;
  pick(): void;
}

interface Window {
  vegaEmbed(element: Element, spec: object, options: object): Promise<{ view: any; finalize(): void }>;
}
