// The API's answers about other hives, as far as the console reads them.

import type { Grant, Refusal } from './hive.js';
import type { Reputation, TrustEvent } from './standing.js';

export interface Peer {
  name: string;
  uri: string;
  nodes: string[];
  removed: boolean;
  forked: boolean;
  trust: number;
  relied_on: 'all' | { only: string[] } | null;
  reputation: Reputation;
  treaties: Treaty[];
  sent: number;
  queued: number;
  received: number;
  awaited: number;
  height: number;
  link: { node: string; error: string | null } | null;
}

export interface PeerDetail extends Peer {
  trust_events: TrustEvent[];
  statements: { actor: string; domain: string; score: number; as_of: string }[];
  petitions: Petition[];
  own_petitions: Petition[];
  last_refusal: Refusal | null;
}

export interface Treaty {
  id: string;
  state: string;
  terms: Terms | null;
  offers: { revision: number; ours: boolean; terms: Terms }[];
  reason: string | null;
}

export interface Terms {
  domains: Grant;
  operations: Record<string, number>;
  rate_per_minute: number;
  expires: string | null;
}

export interface Petition {
  actor: string;
  action: string;
  domain: string;
  justification: string;
  asked_at: string;
  approved: boolean | null;
}

export interface Proof {
  height: number;
  log_size: number;
  log_root: string;
  signers: number;
  extends: number;
  forked: boolean;
}

export interface Disagreement {
  belief: string;
  peer: string;
  ours: string;
  theirs: string;
  since: string;
}
