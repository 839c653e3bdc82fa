// The boxes over the video: the hit's own, which can be dragged, and those of the other tracks.

import { $, drag, element } from "./common.js";
import { area, holds, inPicture, trackBox } from "./tubes.js";

const NUMBERED = 9;
/** A box over this share of the picture is picked by its number: a click in it means nothing. */
const WIDE_SHARE = 0.5;
const MIN_DRAG_PIXELS = 4;
/** The sides that each handle moves, by their places in a box. */
const HANDLES = { nw: [0, 1], ne: [2, 1], sw: [0, 3], se: [2, 3] };

const layer = $("#boxes");
const own = element("div", "box own");
for (const name of Object.keys(HANDLES)) own.append(element("i", name));

function place(node, [x1, y1, x2, y2], { width, height }) {
  const percent = (pixels, side) => `${(100 * pixels) / side}%`;
  Object.assign(node.style, {
    left: percent(x1, width),
    top: percent(y1, height),
    width: percent(x2 - x1, width),
    height: percent(y2 - y1, height),
  });
}

/** Best first. */
export const tracksOn = (scene, frame) => scene.tracks.filter(track => holds(track.span, frame));

/** The digit that picks a track, if it has one. It stays the same while a hit is open. */
const digitOf = (scene, track) => scene.tracks.slice(0, NUMBERED).indexOf(track) + 1;

export function drawBoxes(scene, draft, frame) {
  const others = tracksOn(scene, frame).filter(track => track !== draft.track).map(track => {
    const box = trackBox(track, frame), digit = digitOf(scene, track);
    const node = element("div", digit && !track.isUnlikely ? "box other" : "box other faint");
    node.classList.toggle("wide", area(box) > WIDE_SHARE * scene.width * scene.height);
    if (digit) node.append(element("kbd", "", digit));
    place(node, inPicture(box, scene), scene);
    return Object.assign(node, { track, area: area(box), title: "Pick this track" });
  });
  const box = inPicture(draft.boxAt(frame), scene);
  place(own, box, scene);
  own.area = area(box);
  own.classList.toggle("outside", !holds(draft.span, frame));
  // Smaller boxes lie on top, so that each can be reached.
  layer.replaceChildren(...[own, ...others].sort((one, other) => other.area - one.area));
}

/** A click picks another track. A drag moves the box or a corner, or else draws the box anew. */
export function watchBoxes(viewer) {
  layer.addEventListener("pointerdown", event => {
    const { scene, draft } = viewer;
    if (!scene || event.button) return;
    const { target } = event, track = target.closest(".other")?.track;
    // Another track's box may cover the hit's own.
    const isOnOwn = document.elementsFromPoint(event.clientX, event.clientY).includes(own);
    const sides = HANDLES[target.className] ?? (isOnOwn && [0, 1, 2, 3]);
    scene.player.stop();
    const frame = scene.player.frame, before = inPicture(draft.boxAt(frame), scene);
    const bounds = layer.getBoundingClientRect();
    const pixelOf = ({ clientX, clientY }) => [
      ((clientX - bounds.left) / bounds.width) * scene.width,
      ((clientY - bounds.top) / bounds.height) * scene.height,
    ];
    let hasMoved = false;
    const move = pointer => {
      const distance = Math.hypot(pointer.clientX - event.clientX, pointer.clientY - event.clientY);
      if (!(hasMoved ||= distance >= MIN_DRAG_PIXELS)) return;
      const from = pixelOf(event), to = pixelOf(pointer);
      const shift = (side, n) => side + (sides.includes(n) ? to[n % 2] - from[n % 2] : 0);
      const [x1, y1, x2, y2] = sides ? before.map(shift) : [...from, ...to];
      const box = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
      viewer.preview(draft.withBox(frame, inPicture(box, scene)));
    };
    const drop = () => (hasMoved ? viewer.keepPreview() : track && viewer.pick(track));
    drag(event, layer, { move, drop, cancel: () => viewer.preview() });
  });
}
