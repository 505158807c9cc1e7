// The view, which lives in the address, and the ways to change it. view.go has its fields.

export const state = { view: read(), catalog: null };

function blank() {
  return { cube: '', rows: [], columns: [], filters: [], values: [], totals: true };
}

function read() {
  try {
    const view = { ...blank(), ...JSON.parse(decodeURIComponent(location.hash.slice(1))) };
    return [view.rows, view.columns, view.filters, view.values].every((list) => Array.isArray(list) && list.every(Boolean)) ? view : blank();
  } catch {
    return blank();
  }
}

const announce = () => dispatchEvent(new Event('viewchange'));

addEventListener('popstate', () => {
  state.view = read();
  announce();
});

// change edits the view as one step of the browser's history.
export function change(edit, { keepPage = false } = {}) {
  const view = structuredClone(state.view);
  view.cube ||= state.catalog?.cube.Name;
  if (!keepPage) view.rowPage = view.columnPage = undefined;
  edit(view);
  forgetLostSorts(view);
  state.view = view;
  history.pushState(null, '', `#${encodeURIComponent(JSON.stringify(view))}`);
  announce();
}

// A sort by one column ends when the fields that made that column go.
function forgetLostSorts(view) {
  for (const field of [...view.rows, ...view.columns]) {
    if (!field.within) continue;
    const intact = view.rows.includes(field) && field.within.every((id) => view.columns.some((f) => f.hierarchy === id));
    if (!intact) Object.assign(field, { by: field.by.slice(-1), within: undefined, byText: undefined });
  }
}

export function startOver(cube = '') {
  state.catalog = null;
  change((view) => {
    for (const key of Object.keys(view)) delete view[key];
    Object.assign(view, blank(), { cube });
  });
}

export const dimensions = () => state.catalog.cube.Dimensions.filter((d) => d.UniqueName !== '[Measures]');
export const hierarchies = () => dimensions().flatMap((d) => d.Hierarchies ?? []);
export const hierarchy = (id) => hierarchies().find((h) => h.UniqueName === id);
export const levels = (h) => (h?.Levels ?? []).filter((level) => !level.All);
export const measure = (id) => state.catalog.cube.Measures?.find((m) => m.UniqueName === id);
export const fieldOf = (view, id) => [...view.rows, ...view.columns].find((f) => f.hierarchy === id);
export const filterOf = (view, id) => view.filters.find((f) => f.hierarchy === id);

export function fieldName(field) {
  const h = hierarchy(field.hierarchy);
  const level = levels(h).slice(1).find((l) => l.UniqueName === field.level);
  return (level ?? h)?.Caption ?? field.hierarchy;
}

function insert(list, item, before, same) {
  const at = list.findIndex(same);
  if (at >= 0) list.splice(at, 1);
  list.splice(before === undefined ? list.length : before - (at >= 0 && at < before), 0, item);
}

// place puts an item, {measure} or {hierarchy, level}, on a shelf, before the given position.
export function place(item, shelf, before) {
  change((view) => {
    if (item.measure) return insert(view.values, item.measure, before, (id) => id === item.measure);
    const same = (f) => f.hierarchy === item.hierarchy;
    if (shelf === 'filters') return insert(view.filters, filterOf(view, item.hierarchy) ?? { hierarchy: item.hierarchy, members: [] }, before, same);
    const old = fieldOf(view, item.hierarchy);
    const level = item.level ?? old?.level ?? levels(hierarchy(item.hierarchy))[0].UniqueName;
    const other = shelf === 'rows' ? 'columns' : 'rows';
    view[other] = view[other].filter((f) => !same(f));
    insert(view[shelf], old?.level === level ? old : { hierarchy: item.hierarchy, level }, before, same);
  });
}

export const remove = (shelf, index) => change((view) => view[shelf].splice(index, 1));

export function toggleMember(member) {
  change((view) => {
    const field = fieldOf(view, member.hierarchy);
    const others = (field.expanded ?? []).filter((id) => id !== member.id);
    field.expanded = field.expanded?.includes(member.id) ? others : [...others, member.id];
  }, { keepPage: true });
}

// sortByColumn steps the rows through descending, ascending and their natural order.
export function sortByColumn(tuple) {
  const next = { descending: 'ascending', ascending: undefined, none: 'descending' }[columnOrder(tuple) ?? 'none'];
  const within = tuple.slice(0, -1).map((m) => m.hierarchy);
  change((view) => view.rows.forEach((field) => Object.assign(field, {
    sort: next,
    top: next && field.top,
    by: next && tuple.map((m) => m.id),
    within: next && within.length ? within : undefined,
    byText: next && tuple.filter((m) => !m.all).map((m) => m.text).join(' '),
  })));
}

export function columnOrder(tuple) {
  const field = state.view.rows[0];
  const named = (ids) => ids.filter((id) => !tuple.some((m) => m.all && m.id === id)).join('\n');
  return field?.by && named(field.by) === named(tuple.map((m) => m.id)) ? field.sort : undefined;
}
