// A page of a result as an HTML table.

import { classes, h, iconButton } from './dom.js';
import { columnOrder, fieldName, fieldOf, hierarchy, sortByColumn, state, toggleMember } from './view.js';

// shown returns the view's field for a member, unless the MDX was written by hand.
const shown = (id) => (state.view.mdx ? undefined : fieldOf(state.view, id));

export const isOpen = (member) => !!shown(member.hierarchy)?.expanded?.includes(member.id);
export const isTotal = (tuple) => tuple.some((member) => member.all && shown(member.hierarchy));

// shared counts the outer members that two tuples have in common.
function shared(tuple, other = []) {
  let n = 0;
  while (n < tuple.length - 1 && tuple[n].id === other[n]?.id) n++;
  return n;
}

function label(member) {
  const field = shown(member.hierarchy);
  if (!field || !member.all) return member.text;
  return field.top ? 'Total of all' : 'Total';
}

// heading is a member's name and its toggle. Of several totals in one tuple, the first speaks for all.
function heading(tuple, position) {
  const member = tuple[position];
  const field = shown(member.hierarchy);
  if (field && member.all) return tuple[position - 1]?.all ? [] : [h('span', {}, label(member))];
  const open = isOpen(member);
  const toggle = field && member.branch && iconButton(open ? 'down' : 'right', `${open ? 'Collapse' : 'Expand'} ${member.text}`,
    () => toggleMember(member), { 'aria-expanded': String(open), 'data-key': `toggle ${tuple.slice(0, position + 1).map((m) => m.id)}` });
  return [!!toggle && toggle, h('span', { title: member.id }, member.text)];
}

function columnHeads(result, line, textual) {
  const tuples = result.columns.tuples;
  const sortable = !state.view.mdx && !result.flat && state.view.rows.length > 0;
  const heads = [];
  tuples.forEach((tuple, c) => {
    if (shared(tuple, tuples[c - 1]) > line) return void heads.at(-1).colSpan++;
    const leaf = line >= tuple.length - 1;
    let content = tuple.length ? (result.flat ? tuple[0].text : heading(tuple, line)) : 'Value';
    const order = leaf && sortable && columnOrder(tuple);
    if (leaf && sortable && tuple.at(-1)?.hierarchy === '[Measures]') {
      content = h('button', { class: 'sort', title: 'Sort by this column', 'data-key': `sort ${c}`, onclick: () => sortByColumn(tuple) },
        order && h('i', {}, order === 'descending' ? '↓' : '↑'), tuple.at(-1).text);
    }
    heads.push(h('th', { scope: 'col', 'aria-sort': order, class: classes({ leaf, text: leaf && textual[c], start: shared(tuple, tuples[c - 1]) === 0 }) },
      h('div', {}, content)));
  });
  return heads;
}

function rowHeads(tuple, above, layout) {
  const repeated = shared(tuple, above);
  return tuple.map((member, position) => {
    const head = h('th', { scope: 'row', class: classes({ repeated: position < repeated }) });
    if (position < repeated) return head;
    const content = h('div', { class: classes({ inset: layout[position].toggles && !member.branch }) }, heading(tuple, position));
    content.style.marginLeft = `${Math.max(member.depth - layout[position].top, 0) * 16}px`;
    head.append(content);
    return head;
  });
}

// table draws a result. onCell, if given, gets the row and column of a cell that is chosen.
export function table(result, onCell) {
  const { rows, columns, cells } = result;
  const lines = Math.max(columns.tuples[0]?.length ?? 0, 1);
  const textual = columns.tuples.map((_, c) => cells.some((row) => row[c].text && !row[c].error) && cells.every((row) => row[c].number === undefined));
  const layout = rows.hierarchies.map((id, position) => {
    const members = rows.tuples.map((tuple) => tuple[position]).filter((m) => !(m.all && shown(id)));
    return { top: Math.min(...members.map((m) => m.depth)), toggles: shown(id) && members.some((m) => m.branch) };
  });
  const title = (id) => (shown(id) ? fieldName(shown(id)) : hierarchy(id)?.Caption ?? '');
  const strong = (tuple) => isTotal(tuple) || tuple.some(isOpen);
  const columnKinds = columns.tuples.map((tuple, c) =>
    ({ strong: strong(tuple), text: textual[c], start: lines > 1 && shared(tuple, columns.tuples[c - 1]) === 0 }));

  const head = h('thead', {}, Array.from({ length: lines }, (_, line) => h('tr', {},
    rows.hierarchies.map((id) => h('th', { class: 'corner' }, line === lines - 1 && title(id))), columnHeads(result, line, textual))));
  const body = h('tbody', {}, rows.tuples.map((tuple, r) => h('tr', { class: classes({ strong: strong(tuple), total: isTotal(tuple) }) },
    rowHeads(tuple, rows.tuples[r - 1], layout),
    cells[r].map((cell, c) => h('td', {
      class: classes({ ...columnKinds[c], failed: cell.error }), title: cell.error, tabindex: onCell && (r + c === 0 ? 0 : -1),
    }, cell.text)))));
  if (onCell) listen(body, rows.hierarchies.length, onCell);
  return h('table', { class: classes({ live: onCell }) }, head, body);
}

function listen(body, heads, onCell) {
  const position = (cell) => [cell.parentElement.sectionRowIndex, cell.cellIndex - heads];
  body.addEventListener('click', ({ target }) => target.matches('td') && getSelection().isCollapsed && onCell(...position(target)));
  body.addEventListener('keydown', (event) => {
    if (!event.target.matches('td')) return;
    const [r, c] = position(event.target);
    const [down, right] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
    if (event.key === 'Enter') onCell(r, c);
    else if (down !== undefined && !event.altKey) body.rows[r + down]?.cells[heads + c + right]?.focus();
    else return;
    event.preventDefault();
  });
}

// freeze keeps the row headings in sight, unless they would hide the numbers.
export function freeze(element) {
  const corners = [...element.tHead.rows[0].querySelectorAll('.corner')].map((th) => th.getBoundingClientRect().width);
  if (corners.reduce((a, b) => a + b, 0) > element.parentElement.clientWidth / 2) return;
  for (const row of element.rows) {
    corners.reduce((left, width, i) => {
      row.cells[i].classList.add('frozen');
      row.cells[i].style.left = `${left}px`;
      return left + width;
    }, 0);
  }
}
