// The API's answers about actors, as far as the console reads them.

import type { Actor } from './hive.js';

export interface ActorSummary extends Actor {
  revoked: boolean;
  reputation: Reputation;
  weight: number | null;
  trust: number | null;
  merit: Merit | null;
}

export interface ActorReport extends ActorSummary {
  evidence: Evidence | null;
}

export type Reputation = Record<'score' | 'accuracy' | 'calibration' | 'reliability' | 'checked' | 'right', number>;

export type Breakdown = Record<'performance' | 'conduct' | 'drawdown' | 'net', number>;

export interface Merit {
  score: number;
  bond: number;
  barred: boolean;
  units: number;
  season: Record<'right' | 'wrong' | 'soft_violations' | 'hard_violations' | 'fatal_violations', number>;
  season_ends: string | null;
  last_scored: Breakdown | null;
}

export interface Evidence {
  reputation: { time: string; score: number }[];
  weights: { domain: string; weight: number; accuracy: number; form: number; recent: boolean[] }[];
  likeness: { validator: string; likeness: number }[];
  starting_trust: number;
  trust: { domain: string; score: number; confidence: number; trend: number; evidence: number; events: TrustEvent[] }[];
  capacities: { capacity: string; needs: number }[];
  rapport: { with: string; rapport: number }[];
}

export interface TrustEvent {
  time: string;
  cause: string | { adjustment: number };
  change: number;
  score: number;
  by: string | null;
}
