// The field list.

import { byId, classes, h, icon, menu, put, step } from './dom.js';
import { editFilter } from './filter.js';
import { draggable } from './shelves.js';
import { dimensions, fieldOf, filterOf, levels, place, remove, state } from './view.js';

const fold = (text) => text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();

byId('find').addEventListener('input', drawFields);
document.querySelector('nav').addEventListener('keydown', (event) => step(event, document.querySelectorAll('nav input, nav button')));

export function drawFields() {
  if (!state.catalog) return;
  const wanted = fold(byId('find').value.trim());
  const matches = (...objects) => objects.some((object) => fold(object.Caption).includes(wanted));
  const measures = (state.catalog.cube.Measures ?? []).filter((m) => !m.Hidden && matches(m));
  const groups = dimensions().filter((d) => !d.Hidden).flatMap((d) => {
    const shown = (d.Hierarchies ?? []).filter((x) => !x.Hidden && levels(x).length && matches(d, x, ...levels(x)));
    const heading = shown.length > 0 && d.Hierarchies.length > 1 && h('h3', {}, d.Caption);
    return shown.length ? [h('div', { class: classes({ group: heading }) }, heading, shown.map((x) => hierarchyEntry(d, x)))] : [];
  });
  put(byId('fields'),
    measures.length > 0 && [h('h2', {}, 'Measures'), measures.map(measureEntry)],
    groups.length > 0 && [h('h2', {}, 'Dimensions'), groups],
    measures.length + groups.length === 0 && h('p', { class: 'hint' }, 'No field matches.'));
}

function entry(object, item, { symbol, used, onclick, keys }) {
  return h('button', {
    class: classes({ field: true, level: !symbol, used }),
    title: object.Description || object.UniqueName,
    'data-key': `field ${object.UniqueName}`,
    disabled: !!state.view.mdx,
    onclick,
    onkeydown: (event) => {
      const run = !event.ctrlKey && !event.metaKey && !event.altKey && keys[event.key.toUpperCase()];
      if (run) event.preventDefault(), run();
    },
    ...draggable(item),
  }, symbol && icon(symbol), h('span', {}, object.Caption), used && icon('check'));
}

function measureEntry(measure) {
  const at = state.view.values.indexOf(measure.UniqueName);
  const item = { measure: measure.UniqueName };
  const toggle = () => (at < 0 ? place(item, 'values') : remove('values', at));
  return entry(measure, item, { symbol: measure.Formula ? 'formula' : 'measure', used: at >= 0, onclick: toggle, keys: { V: toggle } });
}

function hierarchyEntry(dimension, hierarchy) {
  const id = hierarchy.UniqueName;
  const one = (object, item, symbol, used) => {
    const keys = { R: () => place(item, 'rows'), C: () => place(item, 'columns'), F: () => editFilter(id) };
    const onclick = (event) => menu(event.currentTarget, [
      { label: 'Add to rows', key: 'R', run: keys.R },
      { label: 'Add to columns', key: 'C', run: keys.C },
      { label: 'Filter…', key: 'F', run: keys.F },
    ]);
    return entry(object, item, { symbol, used, onclick, keys });
  };
  const shown = levels(hierarchy).filter((level) => !level.Hidden);
  return [
    one(hierarchy, { hierarchy: id }, dimension.Time ? 'time' : 'hierarchy', !!(fieldOf(state.view, id) ?? filterOf(state.view, id))),
    shown.length > 1 && shown.map((level) => one(level, { hierarchy: id, level: level.UniqueName }, null, false)),
  ];
}
