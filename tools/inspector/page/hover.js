// The details of the point under the pointer, which is also ringed on every map.

import {project} from './camera.js';
import {brief, byId, element, latest, pointerIn} from './dom.js';
import {thumbnails} from './images.js';
import {DIAGNOSTICS, LABELS} from './model.js';

/** @typedef {import('./map_view.js').MapView} MapView */

/**
 * @param {import('./model.js').Model} model
 * @param {number} row
 */
async function details(model, row) {
  const coloured = model.colouring?.info ? [model.colouring.info] : [];
  // Names, such as a sample's, say more than the unused channels that come before them.
  const {metadata} = model.description;
  const columns = [...metadata.filter((info) => info.text), ...metadata.filter((info) => !info.text)];
  const shown = [LABELS, ...columns.slice(0, 6), ...coloured, ...DIAGNOSTICS];
  const list = element('dl', {});
  for (const info of new Set(shown)) {
    const {values, names} = await model.column(info);
    const text = names ? names[values[row]] : Number.isFinite(values[row]) && brief(values[row], 4);
    if (text)
      list.append(
        element('dt', {}, info === LABELS ? 'label' : info.name),
        element('dd', {}, text),
      );
  }
  const id = (await model.ids())[row] ?? `Row ${row + 1}`;
  return [...(await thumbnails(model, Uint32Array.of(row))), element('h1', {}, id), list];
}

/** @param {MapView[]} views */
export function setUpHover(views) {
  const {model, camera} = views[0];
  const tooltip = byId('tooltip');
  let row = -1;
  /** @type {?{view: MapView, event: PointerEvent}} */
  let pointer = null;

  const update = latest(async () => {
    const at = pointer;
    const found = at ? at.view.pointAt(pointerIn(at.view.box, at.event)) : -1;
    if (found !== row) {
      row = found;
      for (const view of views) view.decorate();
      if (row >= 0) tooltip.replaceChildren(...(await details(model, row)));
    }
    tooltip.hidden = row < 0;
    if (!at) return;
    const {clientX: x, clientY: y} = at.event;
    const {offsetWidth: width, offsetHeight: height} = tooltip;
    tooltip.style.left = `${x + 16 + width < innerWidth ? x + 16 : x - 16 - width}px`;
    tooltip.style.top = `${Math.min(y + 16, innerHeight - height - 8)}px`;
  });

  for (const view of views) {
    for (const type of /** @type {const} */ (['pointermove', 'pointerdown', 'pointerleave'])) {
      view.box.addEventListener(type, (event) => {
        pointer = type === 'pointermove' && event.buttons === 0 ? {view, event} : null;
        update();
      });
    }
    view.decorations.push((context) => {
      if (row < 0) return;
      const place = model.positions.subarray(row * model.axes, (row + 1) * model.axes);
      const [x, y] = project(camera.projection(view.box), place);
      context.beginPath();
      context.arc(x, y, 6, 0, 2 * Math.PI);
      Object.assign(context, {strokeStyle: '#1f2430', lineWidth: 1.5}).stroke();
    });
  }
}
