// The hive, live, as the node that served the page sees it.

import { h } from '../dom.js';
import { NONE, count, counted, date, decimal, duration, size } from '../format.js';
import { live } from '../live.js';
import { nodeAlarms, silenceAlarm } from '../parts/alarms.js';
import { command, empty, facts, figures, heading, panel, sideBySide, table } from '../parts/blocks.js';
import { barChart } from '../parts/charts.js';
import { badge, when } from '../parts/values.js';
import { lowerWords } from '../vocabulary.js';
import { isSilent } from '../warning.js';
/** @import { Page } from '../routes.js' */
/** @import { Activity, Hive, NodeStatus, Sample, Vitals } from '#api' */

const SAMPLES_A_BAR = 5;
const BARS = 60;
const ROUNDS = 64;

/** @type {Page} */
export async function hive({ api, left }) {
  const load = () =>
    Promise.all([api.get('/v1/status'), api.get('/v1/hive'), api.get('/v1/activity'), api.get('/v1/vitals')]);
  return (await live(left, 1000, load, (answers) => render(...answers))).element;
}

/** @param {NodeStatus} status @param {Hive} hive @param {Activity} activity @param {Vitals} vitals */
function render(status, hive, { samples, rounds }, vitals) {
  const members = hive.membership.members.length;
  const times = rounds.map(({ millis }) => millis).sort((a, b) => a - b);
  const quantile = (/** @type {number} */ share) => duration(times[Math.ceil(share * times.length) - 1]);
  const inTouch = `${status.peers + 1} of ${counted(members, 'node')} in touch, as ${status.node} sees it`;
  const summary = isSilent() ? `These are the last figures that ${status.node} gave` : inTouch;
  return [
    heading('Hive', [badge(stateOf(status)), ` ${summary}`]),
    h('div', { class: 'stack close' }, nodeAlarms(status, hive), silenceAlarm(vitals.silent_validators)),
    figures([
      ['Verdicts', count(status.verdicts), `${counted(status.open_rounds, 'round')} open`],
      ['Throughput', perSecond(rate(samples.slice(-11))), 'Over the last 10 seconds'],
      [
        'Median latency',
        quantile(0.5),
        times.length > 0 ? `${quantile(0.95)} at the 95th percentile` : 'No recent round',
      ],
      ['Height', count(status.height), `View ${status.view}, led by ${status.primary}`],
    ]),
    status.verdicts === 0
      ? empty(
          'The hive has judged nothing yet. Send it a belief:',
          command("credence validate 'The billing queue is Kafka'"),
        )
      : sideBySide(throughput(samples), latency(rounds)),
    panel(['Nodes', `Tolerates ${counted(hive.policy.faults, 'faulty owner')}`], nodes(status, hive)),
    panel(
      'This node',
      facts([
        ['Version', `${status.version}, on rules ${hive.membership.rules} in epoch ${status.epoch}`],
        ['Log', [`${counted(status.log_size, 'event')}, with the root `, h('code', {}, status.log_root.slice(0, 12))]],
        ['Memory', size(status.memory_bytes)],
        ['Disk', `${size(vitals.disk.free_bytes)} free of ${size(vitals.disk.size_bytes)}`],
        ['TLS expires', vitals.tls_expires && when(vitals.tls_expires)],
      ]),
    ),
  ];
}

/** @param {NodeStatus} status */
function stateOf({ ready, catching_up }) {
  if (isSilent()) return 'not-answering';
  if (catching_up) return 'catching-up';
  return ready ? 'ready' : 'not-ready';
}

/** @param {NodeStatus} status @param {Hive} hive */
function nodes(status, { membership }) {
  const heights = new Map([...Object.entries(status.peer_heights), [status.node, status.height]]);
  const highest = Math.max(...heights.values());
  const rows = membership.members.map((member) => ({ ...member, height: heights.get(member.name) }));
  const lag = (/** @type {number} */ height) => (height === highest ? 'None' : counted(highest - height, 'block'));
  return table(rows, [
    ['Node', ({ name }) => [name, name === status.primary && [' ', badge('primary')]]],
    [
      'State',
      ({ name, height }) => {
        if (name === status.node) return badge(stateOf(status), 'This node');
        if (isSilent()) return badge('unknown');
        return height === undefined ? badge('unreachable') : badge('ready', 'In touch');
      },
    ],
    ['Owner', ({ owner }) => owner],
    ['Address', ({ address }) => h('code', {}, address)],
    ['Height', ({ height }) => (height === undefined ? NONE : count(height)), 'number'],
    ['Lag', ({ height }) => (height === undefined ? NONE : lag(height)), 'number'],
  ]);
}

/** @param {Sample[]} samples */
function throughput(samples) {
  // Bars start on fixed seconds, so that they keep their heights as they move left.
  const slot = (/** @type {Sample} */ { time }) => Math.floor(Date.parse(time) / 1000 / SAMPLES_A_BAR);
  const edges = [...samples.slice(0, 1), ...new Map(samples.map((sample) => [slot(sample), sample])).values()];
  const bars = edges.slice(1).map((end, place) => {
    const value = rate(edges.slice(place, place + 2));
    return { value, title: `${perSecond(value)}, ${date(end.time)}` };
  });
  const label = `Verdicts a second: ${perSecond(rate(samples))} on average`;
  const chart = barChart(bars.slice(-BARS), BARS, { label, unit: count, from: '5 minutes ago', to: 'Now' });
  return panel(['Throughput', 'Verdicts a second'], chart);
}

/** @param {Activity['rounds']} rounds */
function latency(rounds) {
  const last = rounds.at(-1);
  if (!last) return panel('Latency', empty('No round in your scopes has ended lately.'));
  const bars = rounds.map((it) => ({
    value: it.millis,
    title: `${duration(it.millis)}, ${lowerWords(it.status)}, ${date(it.decided_at)}`,
  }));
  const label = `The last ${counted(rounds.length, 'round')}; the latest took ${duration(last.millis)}`;
  const chart = barChart(bars, ROUNDS, { label, unit: duration, from: `${ROUNDS} rounds ago`, to: 'Latest' });
  return panel(['Latency', 'From a round’s opening to its verdict'], chart);
}

/** Verdicts a second, from the first sample to the last. @param {Sample[]} samples */
function rate(samples) {
  const [first, last] = [samples[0], samples.at(-1)];
  const millis = first && last ? Date.parse(last.time) - Date.parse(first.time) : 0;
  return first && last && millis > 0 ? (1000 * (last.verdicts - first.verdicts)) / millis : 0;
}

/** @param {number} rate */
function perSecond(rate) {
  return `${rate > 0 && rate < 10 ? decimal(rate, 1) : count(rate)}/s`;
}
