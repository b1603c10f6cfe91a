// The API's replies as the dashboard reads them. Only the type checker sees this file.

declare const Chart: any;

type Child = Node | string | number | null | undefined | false | Child[];
type Members = Record<string, any>;

/** Builds a page, which stops its work when the signal says that the user has left. */
type Page = (visit: { name: string; parameters: URLSearchParams; signal: AbortSignal }) => Promise<Child>;

interface ApiRequest {
  method?: string;
  path: string;
  json?: unknown;
  body?: string | Blob | Uint8Array<ArrayBuffer>;
  headers?: Record<string, string>;
}

interface OpenWindow {
  key: Members;
  window: { start: string; end: string } | null;
  values: Members | null;
}

interface Result extends OpenWindow {
  seq: number;
  timing: "early" | "on_time" | "late";
  final: boolean;
  replaces?: number[];
  generation?: number;
  passing?: boolean;
}

interface LateEntry {
  seq: number;
  reason: "late" | "future" | "invalid";
  detail: string | null;
  time: string | null;
  watermark: string | null;
  source: string;
  event: Members;
}

interface SourceStatus {
  name: string;
  stream: string;
  watermark: string | null;
  idle: boolean;
  holding: boolean;
}

interface QueryStatus {
  state: "running" | "catching_up" | "paused";
  reason?: string;
  watermark: string | null;
  closed_through: string | null;
  sources: SourceStatus[];
  events: number;
  results: number;
  late: number;
  future: number;
  invalid: number;
  open_windows: number;
  state_bytes: number;
  waiting_for: string | null;
  warnings: string[];
  lateness: { p50: string; p99: string; max: string; advice: { delay: string; share_behind: number }[] } | null;
}

interface Query extends Members {
  name: string;
  stream: string | string[];
  generation: number;
  owner?: string;
  status: QueryStatus;
}

interface Stream {
  name: string;
  owner?: string;
  events: number;
  batches: number;
  refused: number;
  last_refusal: string | null;
  last_arrival: string | null;
  kept_bytes: number;
  retention: { age: string; size: string };
  sources: { name: string; batches: number; events: number; last_arrival: string | null }[];
  queries: string[];
}

interface Webhook {
  id: number;
  query: string;
  url: string;
  feed: string;
  enabled: boolean;
  delivered: number;
  pending: number;
  skipped: number;
  attempts: number;
  last_error: string | null;
  next_attempt: string | null;
}

interface Outcome {
  results?: number;
  late?: number;
  future?: number;
  invalid?: number;
  detail?: string;
  state?: string;
}

interface Receipt {
  accepted: number;
  duplicate?: boolean;
  queries?: Record<string, Outcome>;
}

interface Column<Row> {
  title: string;
  cell: (row: Row) => Child;
  /** Classes of its cells. On a narrow screen "optional" ones go, and a row with a "title" becomes a block. */
  kind?: string;
}
