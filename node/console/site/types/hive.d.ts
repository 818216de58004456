// The API's answers about the hive itself, as far as the console reads them.

export type Grant = 'all' | { only: string[] };

export interface Actor {
  name: string;
  owner: string;
  roles: string[];
}

export interface Refusal {
  code: string;
  detail: string;
}

export interface Delivery {
  receipts: (({ result: 'refused' } & Refusal) | { result: 'done' })[];
}

export interface NodeStatus {
  node: string;
  version: string;
  epoch: number;
  height: number;
  log_size: number;
  log_root: string;
  view: number;
  primary: string;
  peers: number;
  peer_heights: Record<string, number>;
  catching_up: boolean;
  ready: boolean;
  verdicts: number;
  open_rounds: number;
  memory_bytes: number;
}

export interface Hive {
  membership: { rules: number; members: { name: string; owner: string; key: string; address: string }[] };
  policy: { faults: number };
  equivocations: { node: string }[];
}

export interface Vitals {
  disk: { free_bytes: number; size_bytes: number };
  tls_expires: string | null;
  silent_validators: Record<string, string>;
}

export interface Sample {
  time: string;
  verdicts: number;
}

export interface Activity {
  samples: Sample[];
  rounds: { status: string; decided_at: string; millis: number }[];
}
