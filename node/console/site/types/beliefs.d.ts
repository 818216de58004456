// The API's answers about beliefs, as far as the console reads them.

import type { Refusal } from './hive.js';

export interface Belief {
  id: string;
  content: string | null;
  status: string;
  confidence: number | null;
  scope: string;
  domain: string;
  context: Record<string, string>;
  valid_from?: string;
  valid_until?: string;
  sponsors: Sponsor[];
  screening: Screening;
  verdict: Verdict | null;
  outcome?: Outcome;
  late_ballots?: Ballot[];
  open_round?: { round: number; stakes: string };
  disputed_by?: string[];
  missing?: string[];
  conflicts?: { id: string }[];
  superseded_by?: string;
  reach?: string;
  uses: number;
  revalidate_at?: string;
  check_due?: string;
  federation?: Abroad;
  certificate?: Certificate;
}

export interface Sponsor {
  agent: string;
  confidence: number;
  shareable: boolean;
  imported?: boolean;
  rejected?: boolean;
  tags?: string[];
  evidence?: string[];
}

export interface Screening {
  score: number;
  recommendation: string;
  factors: string[];
}

export interface Verdict {
  round: number;
  reason: 'unknown' | 'split' | 'silent' | 'broken' | null;
  grounds: string | null;
  mode: string;
  stakes: string;
  threshold: number;
  support: number | null;
  ballots: Ballot[];
  first_ballots: Ballot[];
  absent: string[];
  decided_at: string;
}

export interface Ballot {
  validator: string;
  vote: string;
  confidence: number;
  weight: number;
  good_standing: boolean;
  reasoning: string;
  evidence: string[];
  conflicts: string[];
}

export interface Outcome {
  truth: boolean;
  oracles: string[];
}

export interface Abroad {
  opinions: { peer: string; status: string; refusal: Refusal | null }[];
  origins: { peer: string; status: string }[];
  shared_with: string[];
  disagreement: { peer: string; theirs: string } | null;
  reliance: { peer: string } | null;
}

export interface Certificate {
  index: number;
  proof: string[];
  certified: {
    checkpoint: { epoch: number; height: number; log_size: number; log_root: string };
    signatures: { signer: string }[];
  };
}

export type Entry = { index: number; time: string; previous?: number } & (
  | { type: 'submitted'; sponsor: string; confidence: number; round?: number }
  | { type: 'screened'; screening: Screening }
  | { type: 'verdict'; round: number; status: string }
  | { type: 'restated'; status: string; confidence: number | null }
  | { type: 'retracted'; sponsor: string }
  | { type: 'conflict'; with: string }
  | { type: 'reopened'; round: number; trigger: string }
  | { type: 'late-ballot'; round: number; ballot: Pick<Ballot, 'validator' | 'vote'> }
  | { type: 'outcome-reported'; oracle: string }
  | ({ type: 'outcome' } & Outcome)
  | { type: 'federation'; event: string; peer?: string; status?: string }
  | { type: 'case'; case: string; step: string }
  | { type: 'challenge-survived' | 'varied' | 'forgotten' }
);
