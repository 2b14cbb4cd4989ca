// What the page uses of openapi.json's schemas.

type Bill = { cost: number; priced_replies: number; unpriced_replies: number };
type Changes = { step: number; added: number; changed: number; removed: number };
type FileEffect = { kind: string; path: string; from?: string; folder: boolean };
type Capability = { kind: string; target?: string };

type Session = {
  id: string;
  workspace: string;
  title?: string;
  tier?: string;
  isolated: boolean;
  running: boolean;
  waiting: boolean;
  updated: number;
};

type Workspace = { path: string; sessions: Session[] };
type Hit = { session: Session; seq: number; before: string; match: string; after: string };
type Job = { id: number; argv: string[]; running: boolean; exit_code: number; signal: number };
type Grant = Capability & { id: number; workspace?: string; session?: string; created: number };

type Step = Changes & {
  kind: "command" | "undo" | "redo";
  argv: string[];
  reverts: { step: number }[];
  only: string[];
  session?: string;
  started: number;
  ended: number;
  undone: boolean;
  partly: boolean;
  lossy: boolean;
  skipped: boolean;
  interrupted: boolean;
  beyond_undo?: string;
  damage?: string;
};

type HistoryEntry = { info: Step; files: FileEffect[]; more_files: number };
type DiffInfo = { cut: boolean; hidden?: number; unknown?: string[]; mixed?: string[]; damaged?: unknown[] };
type FileChange = FileEffect & { patch: string; cut?: boolean };

type UndoReport = {
  workspace: string;
  applied: boolean;
  resumed: boolean;
  kind: string;
  steps: Step[];
  changes: Changes & { lossy: boolean; held_bytes: number };
  files: FileEffect[];
  more_files: number;
  conflicts: number;
  lost: number;
  failed: number;
  merged: string[];
  notes: string[];
  damaged: { text: string }[];
  obstacles: { kind: string; path: string; why: string; firm: boolean }[];
};

type Rewind = { prompts: number; jobs: Job[]; files: UndoReport; branch?: string };

type Question = {
  id: string;
  session: string;
  level: string;
  text: string;
  diff?: string;
  cwd?: string;
  once_only: boolean;
  wants_password: boolean;
  command: number;
  program?: string;
  task?: string;
  remote?: string;
};

type TurnEnded = {
  turn: number;
  ending: string;
  answer?: string;
  reason?: string;
  fault?: string;
  cause?: string;
  cut_off: boolean;
  changes: Changes;
  unasked: Capability[];
  unanswered: string[];
  bill?: Bill;
  total?: Bill;
};

type InboxEntry = {
  id: number;
  time: number;
  seen: boolean;
  session?: string;
  workspace?: string;
  remote?: string;
  title?: string;
  text?: string;
  ended: TurnEnded;
};

type Schedule = {
  schedule: {
    id: string;
    trigger: string;
    when: string;
    prompt: string;
    terms: { workspace: string; allow_unconfined: boolean; grants: Record<string, unknown> };
  };
  due: number;
  paused: boolean;
  running: boolean;
  failures: number;
  session?: string;
};

type EventBodies = {
  turn_started: { turn: number; prompt?: string; kind: string; model?: string; images: number };
  turn_ended: TurnEnded;
  text: { text: string };
  reasoning: { text: string };
  steered: { text: string };
  rewound: { prompt?: string };
  task_started: { call?: string; prompt?: string; read_only: boolean };
  notice: { kind?: string; text: string };
  plan: { steps: { text?: string; status?: string }[] };
  usage: { context_used: number; context_size: number; total?: Bill };
  tool_call: { call?: string; name?: string; arguments?: string };
  tool_result: { call?: string; failed: boolean; text?: string };
  command_started: { command: number; call?: string; tool?: string; argv: string[]; cwd?: string; diff?: string };
  command_diff: { command: number; diff: string };
  command_output: { command: number; data?: string; cut: boolean; last: boolean };
  command_ended: {
    command: number;
    exit_code: number;
    signal: number;
    timed_out: boolean;
    cancelled: boolean;
    running: boolean;
    duration_us: number;
    denials: Capability[];
    changes: Changes;
  };
  command_refused: { call?: string; argv: string[]; text?: string };
  question: { id: string; command: number; level: string; caps: Capability[]; argv: string[] };
  question_closed: { id: string; choice: string; instead?: string };
  error: { error: { code: string; text: string } };
};

type EventOf<Type extends keyof EventBodies> = { type: Type; seq: number; task?: string } & EventBodies[Type];
type SessionEvent = { [Type in keyof EventBodies]: EventOf<Type> }[keyof EventBodies];
