// Charts. Each stretches to its box, so its labels are text around it, and each says in words what it shows.

import { h, svg } from '../dom.js';
import { date, decimal } from '../format.js';

/** @typedef {{ label: string, top: number, unit: (value: number) => string, from: string, to: string }} Axes */

/** @param {{ value: number, title: string }[]} bars @param {number} slots @param {Omit<Axes, 'top'>} axes */
export function barChart(bars, slots, axes) {
  const top = roundUp(Math.max(...bars.map(({ value }) => value), 0));
  const width = 100 / slots;
  const marks = bars.map(({ value, title }, place) => {
    const height = value > 0 ? Math.max(1, (100 * value) / top) : 0;
    const x = (slots - bars.length + place + 0.15) * width;
    return svg('rect', { x, y: 100 - height, width: 0.7 * width, height }, svg('title', {}, title));
  });
  return frame({ ...axes, top }, marks);
}

/** A score from 0 to 1, up to now. @param {string} name @param {{ time: string, score: number }[]} past @param {number} now */
export function scoreChart(name, past, now) {
  const points = past.map(({ time, score }) => ({ millis: Date.parse(time), score }));
  const [start, end] = [points[0]?.millis ?? Date.now(), Math.max(Date.now(), points.at(-1)?.millis ?? 0)];
  const place = (/** @type {(typeof points)[0]} */ { millis, score }) =>
    `${(100 * (millis - start)) / Math.max(1, end - start)} ${100 * (1 - score)}`;
  // A score holds until the next event, so the line goes in steps.
  const steps = [...points, { millis: end, score: now }].flatMap((point, index) => [
    place({ ...point, score: points[index - 1]?.score ?? point.score }),
    place(point),
  ]);
  const dots = points.map((point) =>
    svg(
      'path',
      { class: 'dot', d: `M${place(point)}h0` },
      svg('title', {}, `${decimal(point.score)}, ${date(point.millis)}`),
    ),
  );
  const label = `${name}: from ${decimal(points[0]?.score)} to ${decimal(now)}`;
  return frame({ label, top: 1, unit: (value) => decimal(value, 1), from: date(start), to: 'Now' }, [
    svg('path', { class: 'area', d: `M0 100L${steps.join('L')}V100z` }),
    svg('path', { class: 'line', d: `M${steps.join('L')}` }),
    ...dots,
  ]);
}

/** @param {Axes} axes @param {SVGElement[]} marks */
function frame({ label, top, unit, from, to }, marks) {
  const grid = svg('path', { class: 'grid', d: 'M0 0H100M0 50H100M0 100H100' });
  const ticks = [top, top / 2, 0].map((value) => h('span', {}, unit(value)));
  return h(
    'figure',
    { class: 'chart', role: 'img', 'aria-label': label },
    h('div', { class: 'ticks' }, ticks),
    svg('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true' }, grid, marks),
    h('div', { class: 'span' }, h('span', {}, from), h('span', {}, to)),
  );
}

/** To a number whose half is round too. @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}
