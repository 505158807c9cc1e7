// The bar at the top.

import { download } from './api.js';
import { byId, dialog, h, icon, iconButton, menu, put } from './dom.js';
import { change, startOver, state } from './view.js';

const root = document.documentElement;
root.dataset.theme = localStorage.getItem('theme') ?? '';

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = dark ? 'light' : 'dark';
  localStorage.setItem('theme', root.dataset.theme);
}

byId('cube').addEventListener('change', (event) => startOver(event.target.value));

function exportMenu(event) {
  const formats = { xlsx: 'Excel workbook', csv: 'CSV', md: 'Markdown', json: 'JSON', svg: 'Chart as SVG', png: 'Chart as PNG' };
  menu(event.currentTarget, Object.entries(formats).map(([format, label]) => ({
    label,
    run: () => download(state.catalog.cube.Name, { format, view: state.view })
      .catch((error) => dialog('note', 'The export failed', h('p', {}, error.message))),
  })));
}

export function drawToolbar() {
  const { view, catalog } = state;
  document.title = `${catalog.cube.Caption} · pivot`;
  byId('database').textContent = catalog.database;
  put(byId('cube'), catalog.cubes.map((name) => h('option', { value: name, selected: name === catalog.cube.Name }, name)));

  const off = { boolean: false, string: '' };
  const toggle = (label, key, value, options = {}) => h('button', {
    'aria-pressed': String(view[key] === value), 'data-key': `tool ${label}`, title: options.title, disabled: options.fields && !!view.mdx,
    onclick: () => change((v) => { v[key] = v[key] === value ? off[typeof value] : value; }, { keepPage: !options.fields }),
  }, label);
  const swap = () => change((v) => { [v.rows, v.columns] = [v.columns, v.rows]; });
  put(byId('toolbar'),
    iconButton('swap', 'Swap rows and columns', swap, { disabled: !!view.mdx, 'data-key': 'tool swap' }),
    h('div', { class: 'joined' },
      toggle('Totals', 'totals', true, { fields: true }),
      toggle('Empty', 'empty', true, { fields: true, title: 'Show rows and columns that have no value' })),
    h('div', { class: 'joined' }, toggle('Bars', 'chart', 'bar'), toggle('Lines', 'chart', 'line')),
    toggle('MDX', 'editor', true),
    h('button', { 'data-key': 'tool export', disabled: !view.mdx && !view.values.length, onclick: exportMenu }, 'Export', icon('down')),
    iconButton('theme', 'Switch between light and dark', switchTheme, { 'data-key': 'tool theme' }));
}
