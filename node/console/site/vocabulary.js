// The API's words, as people say them.

/** @import { Doubt, Mode, Role, Stakes, Status, Trigger } from '#api' */

/** Those that do not read well with their hyphens taken out. @type {Record<string, string>} */
const SPOKEN = {
  inconclusive: 'Undecided',
  'escalated-on-age': 'Overdue',
  'applied-manually': 'Applied by hand',
  'context-mismatch': 'Not for this context',
  unable: 'Could not tell',
  bootstrap: 'Set by an admin',
  'task-on-time': 'Task done on time',
};

/** Turns `catching-up` into `Catching up`. @param {string} word */
export function words(word) {
  return Object.hasOwn(SPOKEN, word)
    ? String(SPOKEN[word])
    : word.charAt(0).toUpperCase() + word.slice(1).replace(/[-_]/g, ' ');
}

/** For the middle of a sentence. @param {string} word */
export const lowerWords = (word) => words(word).toLowerCase();

/** @type {Status[]} */
export const STATUSES = [
  'confirmed',
  'contradicted',
  'inconclusive',
  'pending',
  'stale',
  'superseded',
  'rejected',
  'retracted',
];

/** @type {Role[]} */
export const ROLES = ['agent', 'validator', 'reviewer', 'junior', 'oracle', 'planter', 'admin'];

/** @type {Stakes[]} */
export const TIERS = ['critical', 'high', 'medium', 'low'];

/** Why a belief is judged again. @type {Record<Trigger, string>} */
export const TRIGGERS = {
  age: 'its last check is old',
  'high-stakes': 'it is used at high stakes',
  conflict: 'a newer belief conflicts with it',
  'heavy-use': 'it is used often',
  challenge: 'validators are asked to refute it',
  variation: 'validators are asked whether it holds elsewhere',
  'source-changed': 'a source that it rests on has changed',
  request: 'somebody asked',
  retry: 'its last round failed',
  experience: 'an agent found otherwise in using it',
};

/** Why a round had no winner. @type {Record<Doubt, string>} */
export const DOUBTS = {
  unknown: 'Too few validators knew.',
  split: 'The validators disagreed.',
  silent: 'Validators that could have decided it did not answer.',
  broken: 'Validators that could have decided it have a broken judge.',
};

/** @type {Record<Mode, string>} */
export const MODES = { majority: 'by majority', quorum: 'by quorum', pbft: 'by two ballots' };
