// The dialog that chooses a filter's members.

import { ask, latest } from './api.js';
import { count, dialog, h, iconButton, icon, put } from './dom.js';
import { change, filterOf, hierarchy, levels, state } from './view.js';

export function filterSummary({ members = [], exclude }) {
  if (members.length === 0) return 'all';
  const names = members.length > 2 ? `${count(members.length)} members` : members.map((m) => m.text).join(', ');
  return exclude ? `not ${names}` : names;
}

export function editFilter(id) {
  const info = hierarchy(id);
  const filter = filterOf(state.view, id);
  const chosen = new Map(filter?.members.map((m) => [m.id, m]));
  const cube = state.catalog.cube.Name;
  const list = h('ul', { class: 'members' });
  const summary = h('span', { class: 'hint' });
  const exclude = h('input', { type: 'checkbox', checked: !!filter?.exclude });
  const search = h('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search members', autofocus: true, oninput: start });
  const askLatest = latest();

  function summarise() {
    summary.textContent = chosen.size ? `Chosen: ${filterSummary({ members: [...chosen.values()] })}` : 'Nothing chosen: all are kept';
    summary.title = [...chosen.values()].map((m) => m.text).join('\n');
    mark(list, false);
  }

  // mark ticks the chosen members and all under them, and half ticks those above one.
  function mark(members, covered) {
    for (const item of members.querySelectorAll(':scope > li[data-id]')) {
      const { id } = item.dataset;
      const box = item.querySelector('input');
      box.disabled = covered && !chosen.has(id);
      box.checked = covered || chosen.has(id);
      mark(item.lastChild, box.checked);
      box.indeterminate = !box.checked && (!!item.lastChild.querySelector(':checked') || [...chosen.keys()].some((other) => other.startsWith(`${id}.`)));
    }
  }

  function choose(member, on) {
    if (on) chosen.set(member.id, { id: member.id, text: member.text });
    else chosen.delete(member.id);
    summarise();
  }

  function row(member, searching) {
    const children = h('ul', { hidden: true });
    const toggle = iconButton('right', `Expand ${member.text}`, () => {
      children.hidden = !children.hidden;
      put(toggle, icon(children.hidden ? 'right' : 'down')).setAttribute('aria-expanded', !children.hidden);
      if (!children.hidden && !children.firstChild) load(children, { of: member.id, children: true }, ask);
    });
    const parent = searching && member.parent !== info.AllMember && member.parent?.match(/\[((?:[^\]]|\]\])*)\]$/)?.[1];
    return h('li', { 'data-id': member.id },
      h('div', {}, member.branch && !searching ? toggle : h('span', { class: 'spacer' }),
        h('label', {}, h('input', { type: 'checkbox', onchange: (event) => choose(member, event.target.checked) }),
          member.text, !!parent && h('small', {}, parent.replaceAll(']]', ']')))),
      children);
  }

  async function load(into, query, request, offset = 0) {
    try {
      const page = await request('members', { cube, ...query, offset });
      const rows = page.members.filter((m) => !m.all).map((m) => row(m, !!query.search));
      if (offset === 0) put(into, rows.length ? rows : h('li', { class: 'hint' }, 'No member matches.'));
      else into.append(...rows);
      summarise();
      if (!page.more) return;
      const more = h('li', {}, h('button', { class: 'link', onclick: () => (more.remove(), load(into, query, request, offset + page.members.length)) }, 'Show more'));
      into.append(more);
    } catch (error) {
      if (error.name !== 'AbortError') put(into, h('li', { class: 'failed', role: 'alert' }, error.message));
    }
  }

  function start() {
    const text = search.value.trim();
    const top = info.AllMember ? { of: info.AllMember, children: true } : { of: levels(info)[0].UniqueName };
    load(list, text ? { of: id, search: text } : top, askLatest);
  }

  function apply() {
    panel.close();
    change((view) => {
      const edited = { hierarchy: id, members: [...chosen.values()], exclude: exclude.checked || undefined };
      if (chosen.size === 0) view.filters = view.filters.filter((f) => f.hierarchy !== id);
      else if (filter) Object.assign(filterOf(view, id), edited);
      else view.filters.push(edited);
    });
  }

  const boxes = () => [...list.querySelectorAll(':scope > li > div input')];
  const panel = dialog('filter', `Filter ${info.Caption}`, search,
    h('div', { class: 'actions' },
      h('button', { class: 'link', onclick: () => boxes().forEach((box) => box.checked || box.click()) }, 'Choose those listed'),
      h('button', { class: 'link', onclick: () => { chosen.clear(); summarise(); } }, 'Clear'),
      !info.ParentChild && h('label', { class: 'end' }, exclude, 'Exclude them')),
    list,
    h('div', { class: 'actions' }, summary, h('button', { class: 'primary end', onclick: apply }, 'Apply')));
  summarise();
  start();
}
