// Elements, menus and dialogs. Text only ever enters the page as text nodes.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, '');
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return put(element, children);
}

// put replaces an element's children. Lists are flattened, and false and null left out.
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(' ') || null;

const shapes = {
  measure: 'M12 4.5V3H4l4.5 5L4 13h8v-1.5',
  formula: 'M11.5 3C8 2 8.5 5 7.8 8S7.5 14 4.5 13M5.5 6.5h5.5',
  hierarchy: 'M3 3.5h6M5 3.5V12h2M5 8h2M9.5 8H13M9.5 12H13',
  time: 'M3 4h10v9H3zM3 7h10M6 2.5v2M10 2.5v2',
  filter: 'M2.5 3.5h11L9.2 8.5v4l-2.4-1v-3z',
  right: 'M6 4l4 4-4 4',
  left: 'M10 4L6 8l4 4',
  down: 'M4 6l4 4 4-4',
  close: 'M4.5 4.5l7 7M11.5 4.5l-7 7',
  check: 'M3.5 8.5l3 3 6-7',
  swap: 'M3 5.5h10L10.5 3M13 10.5H3L5.5 13',
  theme: 'M13 9.5A5.5 5.5 0 1 1 6.5 3a4.5 4.5 0 0 0 6.5 6.5z',
};

export const icon = (name) => svg('svg', { class: 'icon', viewBox: '0 0 16 16', 'aria-hidden': 'true' }, svg('path', { d: shapes[name] }));

export const iconButton = (name, label, onclick, attributes = {}) =>
  h('button', { class: 'quiet', title: label, 'aria-label': label, onclick, ...attributes }, icon(name));

// redraw runs draw, and gives the focus back to the element with the same data-key.
export function redraw(draw) {
  const key = document.activeElement?.dataset?.key;
  draw();
  if (key && document.activeElement === document.body) document.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

// step moves the focus along elements with the up and down arrows.
export function step(event, elements) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const list = [...elements];
  list[(list.indexOf(document.activeElement) + by + list.length) % list.length]?.focus();
}

function modal(element) {
  document.body.append(element);
  element.addEventListener('close', () => element.remove());
  element.addEventListener('mousedown', (event) => {
    const box = element.getBoundingClientRect();
    if (event.clientX < box.left || event.clientX > box.right || event.clientY < box.top || event.clientY > box.bottom) element.close();
  });
  element.showModal();
  return element;
}

// menu shows items of {label, run, checked, key} under an element. '-' is a rule.
export function menu(anchor, items) {
  const element = h('dialog', { class: 'menu', role: 'menu', onkeydown: (event) => step(event, element.querySelectorAll('button')) },
    items.filter(Boolean).map((item) => item === '-' ? h('hr') :
      h('button', { role: 'menuitem', onclick: () => { element.close(); item.run(); } },
        h('span', { class: 'mark' }, !!item.checked && icon('check')), h('span', {}, item.label), item.key && h('kbd', {}, item.key))));
  const box = anchor.getBoundingClientRect();
  modal(element);
  element.style.left = `${Math.max(8, Math.min(box.left, innerWidth - element.offsetWidth - 8))}px`;
  element.style.top = `${Math.max(8, Math.min(box.bottom + 4, innerHeight - element.offsetHeight - 8))}px`;
}

export function dialog(kind, title, ...content) {
  const element = h('dialog', { class: `panel ${kind}`, 'aria-label': title },
    h('div', { class: 'title' }, h('h2', {}, title), iconButton('close', 'Close', () => element.close())), content);
  return modal(element);
}

export const message = (kind, title, ...detail) =>
  h('div', { class: `message ${kind}`, role: kind === 'error' ? 'alert' : null }, h('h2', {}, title), detail);

export const count = (n) => n.toLocaleString('en');
