// The dialog behind one cell: its facts, and how it was computed.

import { download, latest } from './api.js';
import { count, dialog, h, message, put } from './dom.js';
import { table } from './table.js';
import { measure } from './view.js';

export function showCell(result, row, column) {
  const members = [...result.rows.tuples[row], ...result.columns.tuples[column]].filter((m) => !m.all);
  const cell = { mdx: result.mdx, version: result.version, cell: (result.rows.from + row) * result.columns.count + result.columns.from + column };
  const body = h('div', { class: 'scroll' });
  const footer = h('div', { class: 'actions' });
  const ask = latest();
  const fail = (error) => error.name !== 'AbortError' && put(body, message('error', 'That cannot be shown', h('p', {}, error.message)));

  function facts(found) {
    const { tuples, count: all } = found.rows;
    put(body, all ? table(found) : message('empty', 'No facts lie behind this cell'));
    put(footer, h('span', { class: 'hint' }, `${all > tuples.length ? 'The first ' : ''}${count(tuples.length)} ${all === 1 ? 'fact' : 'facts'}`),
      all > 0 && ['csv', 'xlsx'].map((format, i) =>
        h('button', { class: i ? null : 'end', onclick: () => download('facts', { format, facts: cell }).catch(fail) }, `Export all as ${format}`)));
  }

  const tab = (name, request, draw) => h('button', {
    role: 'tab',
    onclick: (event) => {
      for (const other of tabs) other.setAttribute('aria-selected', other === event.currentTarget);
      put(body, h('p', { class: 'hint' }, 'Loading…'));
      put(footer);
      ask(request, cell).then(draw, fail);
    },
  }, name);
  const tabs = [tab('Facts', 'facts', facts), tab('Why this number', 'why', (why) => put(body, h('ul', { class: 'why' }, step(why))))];
  const title = `${members.map((m) => m.text).join(' · ') || 'Cell'}: ${result.cells[row][column].text || 'empty'}`;
  dialog('cell', title, h('div', { role: 'tablist' }, tabs), body, footer).addEventListener('close', () => ask());
  const first = tabs[members.some((m) => measure(m.id)?.Formula) ? 1 : 0];
  first.focus();
  first.click();
}

function step({ tuple, value, rule, formula, filters, inputs, omitted }) {
  return h('li', {},
    h('div', {}, h('b', {}, value || 'empty'), !tuple?.includes(rule) && rule, h('small', {}, (tuple ?? []).join(', '))),
    !!formula && h('code', {}, formula),
    filters?.map((filter) => h('small', {}, `Filter: ${filter}`)),
    inputs && h('ul', {}, inputs.map(step), omitted > 0 && h('li', { class: 'hint' }, `and ${count(omitted)} more`)));
}
