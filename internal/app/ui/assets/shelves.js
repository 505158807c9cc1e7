// The four shelves, and the pills on them.

import { byId, dialog, h, icon, iconButton, menu, put } from './dom.js';
import { editFilter, filterSummary } from './filter.js';
import { change, fieldName, hierarchy, measure, place, remove, state } from './view.js';

let dragged = null; // a browser shows a drag's data only at the drop

export const draggable = (item) => ({
  draggable: 'true',
  ondragstart: (event) => {
    dragged = item;
    event.dataTransfer.setData('text/plain', item.measure ?? item.hierarchy);
    document.body.dataset.dragging = item.measure ? 'measure' : 'hierarchy';
  },
  ondragend: endDrag,
});

function endDrag() {
  dragged = null;
  delete document.body.dataset.dragging;
}

export function drawShelves() {
  byId('shelves').hidden = !!state.view.mdx;
  put(byId('shelves'),
    shelf('rows', 'Rows', 'Drop a dimension', fieldPill),
    shelf('columns', 'Columns', 'Drop a dimension', fieldPill),
    shelf('values', 'Values', 'Drop a measure', valuePill),
    shelf('filters', 'Filters', 'Drop a dimension', filterPill));
}

function shelf(name, title, hint, draw) {
  const accepts = () => dragged && (name === 'values') === !!dragged.measure;
  const pills = state.view[name].map((entry, index) => draw(entry, name, index));
  const element = h('div', {
    class: 'shelf', id: name, role: 'group', 'aria-label': title,
    ondragover: (event) => accepts() && (event.preventDefault(), element.classList.add('over')),
    ondragleave: () => element.classList.remove('over'),
    ondrop: (event) => {
      if (!accepts()) return;
      event.preventDefault();
      const item = dragged;
      const before = pills.findIndex((p) => {
        const box = p.getBoundingClientRect();
        return event.clientY < box.bottom && event.clientX < box.left + box.width / 2;
      });
      endDrag();
      if (name === 'filters' && item.from !== name) editFilter(item.hierarchy), element.classList.remove('over');
      else place(item, name, before < 0 ? undefined : before);
    },
  }, h('h2', {}, title), h('div', {}, pills.length ? pills : h('span', { class: 'hint' }, hint)));
  return element;
}

function pill(item, shelfName, index, label, detail, open) {
  const move = (by) => index + by >= 0 && place(item, shelfName, index + by + (by > 0));
  const keys = { Delete: () => remove(shelfName, index), Backspace: () => remove(shelfName, index), ArrowLeft: () => move(-1), ArrowRight: () => move(1) };
  const common = [
    index > 0 && { label: 'Move left', key: '←', run: keys.ArrowLeft },
    index < state.view[shelfName].length - 1 && { label: 'Move right', key: '→', run: keys.ArrowRight },
    { label: 'Remove', key: 'Del', run: keys.Delete },
  ];
  return h('span', { class: 'pill', ...draggable({ ...item, from: shelfName }) },
    h('button', {
      'data-key': `${shelfName} ${item.measure ?? item.hierarchy}`,
      onclick: (event) => open(event.currentTarget, common),
      onkeydown: (event) => !event.altKey && keys[event.key]?.(),
    }, label, !!detail && h('small', {}, detail), icon('down')),
    iconButton('close', `Remove ${label}`, keys.Delete, { tabindex: -1 }));
}

const measureName = (id) => measure(id)?.Caption ?? id;

function valuePill(id, shelfName, index) {
  const side = (label, onRows) => ({ label, checked: !!state.view.valuesOnRows === onRows, run: () => change((view) => { view.valuesOnRows = onRows; }) });
  return pill({ measure: id }, shelfName, index, measureName(id), '', (anchor, common) =>
    menu(anchor, [side('Values in columns', false), state.view.columns.length > 0 && side('Values in rows', true), '-', ...common]));
}

function filterPill(filter, shelfName, index) {
  const name = hierarchy(filter.hierarchy)?.Caption ?? filter.hierarchy;
  return pill({ hierarchy: filter.hierarchy }, shelfName, index, name, filterSummary(filter), () => editFilter(filter.hierarchy));
}

function orderSummary(field) {
  if (!field.sort) return '';
  const descending = field.sort === 'descending';
  if (!field.by) return descending ? 'Z to A' : 'A to Z';
  const by = field.byText ?? measureName(field.by.at(-1));
  return field.top ? `${descending ? 'top' : 'bottom'} ${field.top} by ${by}` : `${descending ? '↓' : '↑'} ${by}`;
}

function fieldPill(field, shelfName, index) {
  const item = { hierarchy: field.hierarchy };
  const other = shelfName === 'rows' ? 'columns' : 'rows';
  const setOrder = (order) => change((view) =>
    Object.assign(view[shelfName][index], { sort: undefined, by: undefined, top: undefined, within: undefined, byText: undefined }, order));
  const order = (label, sort, by) =>
    ({ label, checked: !field.top && field.sort === sort && field.by?.join() === by?.join(), run: () => setOrder({ sort, by }) });
  const first = state.view.values[0];
  return pill(item, shelfName, index, fieldName(field), orderSummary(field), (anchor, common) => menu(anchor, [
    order('Natural order'),
    order('A to Z', 'ascending'),
    order('Z to A', 'descending'),
    first && order(`Largest ${measureName(first)} first`, 'descending', [first]),
    first && order(`Smallest ${measureName(first)} first`, 'ascending', [first]),
    first && { label: 'Top or bottom…', checked: !!field.top, run: () => editTop(field, setOrder) },
    '-',
    { label: 'Filter…', run: () => editFilter(field.hierarchy) },
    field.expanded?.length > 0 && { label: 'Collapse all', run: () => change((view) => { view[shelfName][index].expanded = []; }) },
    '-',
    { label: `Move to ${other}`, run: () => place(item, other) },
    ...common,
  ]));
}

function editTop(field, setOrder) {
  const option = (value, label, selected) => h('option', { value, selected }, label);
  const end = h('select', { 'aria-label': 'End' }, option('descending', 'Top'), option('ascending', 'Bottom', !!field.top && field.sort === 'ascending'));
  const top = h('input', { type: 'number', min: 1, max: 1e6, required: true, value: field.top ?? 10, 'aria-label': 'How many', autofocus: true });
  const by = h('select', { 'aria-label': 'Measure' }, state.view.values.map((id) => option(id, measureName(id), id === field.by?.at(-1))));
  const apply = (event) => {
    event.preventDefault();
    panel.close();
    setOrder({ sort: end.value, top: top.valueAsNumber, by: [by.value] });
  };
  const panel = dialog('top', `Top or bottom of ${fieldName(field)}`,
    h('form', { class: 'actions', onsubmit: apply }, end, top, 'by', by, h('button', { class: 'primary' }, 'Apply')));
  top.select();
}
