// The API's answers about cases, as far as the console reads them.

import type { Belief } from './beliefs.js';

export type Choice = 'approve' | 'reject' | 'amend' | 'delegate';

export interface CasePage {
  cases: Case[];
  next: number | null;
  waiting: number;
}

export interface Case {
  id: string;
  number: number;
  subject: 'action' | 'inconclusive' | 'disagreement' | 'verdict' | 'petition';
  kind: string;
  title: string | null;
  agent: string | null;
  scope: string;
  domain: string;
  tier: string;
  level: 'required' | 'recommended' | 'notification';
  state: string;
  queued: boolean;
  sampled: boolean;
  delegated_to: string | null;
  opened_at: string;
  self_approves_at: string | null;
  expires_at: string | null;
  usable_until: string | null;
  stage: string | null;
  intent_match: boolean | null;
  overruled: boolean;
  decoy: boolean;
}

export interface Card extends Case {
  properties: Record<'verifiability' | 'reversibility' | 'impact', string | null>;
  because: string[];
  proposal: Action | null;
  capacity: string | null;
  context_url: string | null;
  provenance: { model: string | null; excerpt: string | null } | null;
  peer: string | null;
  petition: { actor: string; justification: string | null } | null;
  beliefs: { id: string; belief: Belief | null }[];
  choices: Choice[];
  rationale_least: number;
  own_view: { tier: string | null; confidence: number | null; domain?: string };
  decisions: Decision[];
  standing: number | null;
  receipts: Receipt[];
  repairs: { at: string; by: string; seconds: number; note: string | null }[];
  refusals: { at: string; by: string; stage: string | null; reason: string }[];
  forgotten: boolean;
}

export interface Action {
  intent: Intent | null;
  change: string;
}

export interface Intent {
  operation: string;
  target: string;
}

export interface Decision {
  number: number;
  choice: Choice;
  by: string | null;
  machine: boolean;
  delegated_by: string | null;
  rationale: string | null;
  amendment: Action | null;
  to: string | null;
  at: string;
  superseded: boolean;
  reported_outcome: boolean;
}

export interface Receipt {
  stage: string;
  at: string | null;
  by: string | null;
  did: Intent | null;
  note: string | null;
  decision: number | null;
  continuation: { continuation: { performed_by: string; evidence: string } } | null;
}

export interface Share {
  count: number;
  of: number;
  share: number | null;
}

export interface Telemetry {
  reviewers: {
    reviewer: string;
    decisions: number;
    median_millis: number | null;
    p90_millis: number | null;
    overrides: Share;
    superseded: number;
    samples_decided: number;
    decoys_caught: Share;
  }[];
  escalation_precision: Share;
}

export interface Audit {
  conditions: { name: string; grade: string; figures: Record<string, number | null>; missing: string[] }[];
  escalation_precision: Share;
}
