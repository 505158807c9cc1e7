// A page of a result as bars or lines. Totals and opened members are left out, so nothing is drawn twice.

import { byId, h, put, svg } from './dom.js';
import { isOpen, isTotal } from './table.js';
import { state } from './view.js';

const maxSeries = 10;
const height = 230;
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 4 });
const percent = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 4 });

// details lists an edge's tuples that are not sums of others. Measures differ in scale, so only the first is drawn.
function details(edge) {
  const measureOf = (tuple) => tuple.find((m) => m.hierarchy === '[Measures]');
  const first = !state.view.mdx && edge.tuples.length ? measureOf(edge.tuples[0]) : undefined;
  const items = edge.tuples.map((tuple, index) => ({ tuple, index }))
    .filter(({ tuple }) => !isTotal(tuple) && !tuple.some(isOpen) && (!first || measureOf(tuple).id === first.id))
    .map(({ tuple, index }) => ({ index, name: tuple.filter((m) => m.id !== first?.id).map((m) => m.text).join(' · ') }));
  return { items, measure: first?.text };
}

function ticks(low, high) {
  if (low === high) return [0, 1];
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const size = [1, 2, 2.5, 5, 10].map((n) => n * power).find((n) => n >= rough);
  const first = Math.floor(low / size);
  return Array.from({ length: Math.ceil(high / size) - first + 1 }, (_, i) => (first + i) * size);
}

export function drawChart(result) {
  const area = byId('chart');
  area.hidden = !state.view.chart || !result || result.flat;
  if (area.hidden) return;
  const rows = details(result.rows);
  const columns = details(result.columns);
  // Lines run along the longer edge, which is usually time.
  const turned = rows.items.length === 1 || (state.view.chart === 'line' && columns.items.length > rows.items.length);
  const [categories, allSeries] = turned ? [columns.items, rows.items] : [rows.items, columns.items];
  const series = allSeries.slice(0, maxSeries).map((s) => ({
    name: s.name, cells: categories.map((c) => (turned ? result.cells[s.index][c.index] : result.cells[c.index][s.index])),
  }));
  const cells = series.flatMap((s) => s.cells).filter((cell) => cell.number !== undefined);
  if (cells.length === 0) return void put(area, h('p', { class: 'hint' }, 'There are no numbers to chart.'));

  put(area,
    h('div', { class: 'legend' }, h('h2', {}, rows.measure ?? columns.measure ?? ''),
      series.map((s, i) => !!s.name && h('span', { class: `series${i}` }, h('i'), s.name)),
      allSeries.length > maxSeries && h('span', { class: 'hint' }, `and ${allSeries.length - maxSeries} more, not drawn`)),
    plot(area.clientWidth - 32, categories, series, cells));
}

function plot(width, categories, series, cells) {
  const marks = ticks(Math.min(0, ...cells.map((c) => c.number)), Math.max(0, ...cells.map((c) => c.number)));
  const format = cells[0].text.endsWith('%') ? percent : compact;
  const left = 48;
  const band = (width - left) / categories.length;
  const x = (i) => left + band * (i + 0.5);
  const y = (value) => 8 + (height - 34) * (marks.at(-1) - value) / (marks.at(-1) - marks[0]);
  const every = Math.ceil(64 / band);
  const fit = (text) => (text.length > band * every / 7.2 ? `${text.slice(0, Math.max(band * every / 7.2 - 1, 1))}…` : text);
  const tip = (s, i) => svg('title', {}, `${[categories[i].name, s.name].filter(Boolean).join(' · ')}: ${s.cells[i].text}`);

  const bars = (s, n) => {
    const size = Math.min(band * 0.76 / series.length, 44);
    return s.cells.map(({ number }, i) => number !== undefined && svg('rect', {
      x: x(i) + size * (n - series.length / 2), y: Math.min(y(number), y(0)), rx: Math.min(size / 6, 2),
      width: size * 0.92, height: Math.abs(y(number) - y(0)),
    }, tip(s, i)));
  };
  const line = (s) => [
    svg('path', { d: s.cells.map(({ number }, i) => (number === undefined ? '' : `${s.cells[i - 1]?.number === undefined ? 'M' : 'L'}${x(i)} ${y(number)}`)).join('') }),
    s.cells.map(({ number }, i) => number !== undefined && svg('circle', { cx: x(i), cy: y(number), r: band < 12 ? 1.5 : 3 }, tip(s, i))),
  ];
  return svg('svg', { width, height, role: 'img', 'aria-label': 'A chart of the table below' },
    marks.map((mark) => [
      svg('line', { x1: left, x2: width, y1: y(mark), y2: y(mark) }),
      svg('text', { x: left - 8, y: y(mark) + 4, 'text-anchor': 'end' }, format.format(mark)),
    ]),
    categories.map((c, i) => i % every === 0 && svg('text', { x: x(i), y: height - 8, 'text-anchor': 'middle' }, fit(c.name))),
    series.map((s, n) => svg('g', { class: `series${n}` }, state.view.chart === 'line' ? line(s) : bars(s, n))));
}
