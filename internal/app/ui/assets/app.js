// Keeps the page in step with the view and with the data.

import { latest } from './api.js';
import { showCell } from './cell.js';
import { drawChart } from './chart.js';
import { byId, count, h, iconButton, message, put, redraw } from './dom.js';
import { drawFields } from './fields.js';
import { drawShelves } from './shelves.js';
import { freeze, table } from './table.js';
import { drawToolbar } from './toolbar.js';
import { change, dimensions, fieldOf, filterOf, hierarchies, levels, startOver, state } from './view.js';

const ask = latest();
const editor = byId('mdx');
let result = null;
let turn = 0;
let written = ''; // what the page last put in the editor

async function update() {
  const mine = ++turn;
  const { view } = state;
  document.body.setAttribute('aria-busy', 'true');
  try {
    if (!state.catalog || state.catalog.stale || (view.cube && view.cube !== state.catalog.cube.Name)) {
      state.catalog = await ask('catalog', { cube: view.cube });
    }
    byId('editor').hidden = !view.editor && !view.mdx;
    byId('revert').hidden = !view.mdx;
    redraw(() => { drawToolbar(); drawFields(); drawShelves(); });
    result = view.mdx || view.values.length ? await ask('query', view) : (ask(), null);
    redraw(drawResult);
  } catch (error) {
    if (error.name !== 'AbortError') drawFailure(error);
  }
  if (mine === turn) document.body.setAttribute('aria-busy', 'false');
}

// showMDX leaves a draft alone for as long as the statement behind it is the same.
function showMDX(text) {
  if (text !== written) editor.value = written = text;
}

function drawResult() {
  const area = byId('result');
  const { scrollLeft, scrollTop } = area;
  byId('notice').textContent = (result ?? state.catalog).notice;
  showMDX(result?.mdx ?? '');
  drawChart(result);
  put(byId('status'), result && status());
  if (!result) return void put(area, welcome());
  if (result.rows.count === 0 || (result.columns.count === 0 && !(state.view.mdx && result.rows.hierarchies.length))) {
    const why = state.view.mdx ? 'The statement gives no rows or no columns.' : 'Nothing matches this view. Widen a filter, or turn on Empty.';
    return void put(area, message('empty', 'No data', h('p', {}, why)));
  }
  freeze(put(area, table(result, result.flat ? null : (row, column) => showCell(result, row, column))).firstChild);
  area.scrollTo(scrollLeft, scrollTop);
}

function drawFailure(error) {
  result = null;
  drawChart(null);
  put(byId('status'));
  if (state.catalog) byId('notice').textContent = state.catalog.notice;
  if (error.mdx) showMDX(error.mdx);
  if (state.view.mdx && error.to > 0) {
    editor.focus();
    editor.setSelectionRange(error.from, error.to);
  }
  put(byId('result'), message('error', 'This view cannot be shown', h('p', {}, error.message),
    h('div', { class: 'actions' },
      h('button', { onclick: reload }, 'Try again'),
      h('button', { onclick: () => startOver(state.catalog?.cube.Name) }, 'Start over'))));
}

function welcome() {
  const first = state.catalog.cube.Measures?.find((m) => !m.Hidden);
  const field = (dimension) => {
    const found = dimension?.Hierarchies?.find((x) => !x.Hidden && levels(x).length);
    return found ? [{ hierarchy: found.UniqueName, level: levels(found)[0].UniqueName }] : [];
  };
  const visible = dimensions().filter((d) => !d.Hidden);
  const suggest = () => change((view) => {
    view.values = [first.UniqueName];
    if (view.rows.length + view.columns.length > 0) return;
    view.rows = field(visible.find((d) => !d.Time));
    view.columns = field(visible.find((d) => d.Time));
  });
  return message('empty', 'Choose a measure',
    h('p', {}, 'Click a measure on the left, then drag dimensions to the rows and columns.'),
    first && h('button', { class: 'primary', onclick: suggest }, `Start with ${first.Caption}`));
}

function pager(edge, name, key) {
  const to = edge.from + edge.tuples.length;
  if (edge.tuples.length === edge.count) return h('span', {}, `${count(edge.count)} ${name}${edge.count === 1 ? '' : 's'}`);
  const button = (symbol, label, by, disabled) => iconButton(symbol, `${label} ${name}s`, () => {
    byId('result').scrollTo(key === 'rowPage' ? { top: 0 } : { left: 0 });
    change((view) => { view[key] = edge.page + by; }, { keepPage: true });
  }, { disabled, 'data-key': `${label} ${key}` });
  return h('span', { class: 'pager' },
    button('left', 'Previous', -1, edge.from === 0), `${count(edge.from + 1)}–${count(to)} of ${count(edge.count)} ${name}s`,
    button('right', 'Next', 1, to === edge.count));
}

// implied names the members that narrow every number although no shelf shows them.
function implied() {
  if (state.view.mdx) return [];
  const used = (x) => fieldOf(state.view, x.UniqueName) ?? filterOf(state.view, x.UniqueName);
  return hierarchies().filter((x) => x.DefaultMember && x.DefaultMember !== x.AllMember && !used(x)).map((x) => x.DefaultMember);
}

function status() {
  const defaults = implied();
  return [
    pager(result.rows, 'row', 'rowPage'),
    pager(result.columns, 'column', 'columnPage'),
    defaults.length > 0 && h('span', { class: 'long', title: defaults.join('\n') }, `By default: ${defaults.join(', ')}`),
    result.warnings?.map((warning) => h('span', { class: 'long warning', title: warning }, warning)),
    h('span', { class: 'end' }, `${result.elapsedMs.toFixed(1)} ms`),
  ];
}

function reload() {
  if (state.catalog) state.catalog.stale = true;
  update();
}

const run = () => change((view) => { view.mdx = editor.value.trim() ? editor.value : undefined; });
byId('run').addEventListener('click', run);
byId('revert').addEventListener('click', () => change((view) => { view.mdx = undefined; }));
editor.addEventListener('keydown', (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run());
addEventListener('viewchange', update);
addEventListener('resize', () => drawChart(result));

// listen loads once the stream is open, so that no change is missed. A hidden tab
// gives its stream up, because a browser allows only six connections to one host.
let events;
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource('api/events');
  events.onopen = events.onmessage = reload;
  events.onerror = () => { byId('notice').textContent = 'pivot ui has stopped'; };
}
document.addEventListener('visibilitychange', listen);
listen();
