// The strip under the video: the evidence over time, the span, and the frame that is shown.

import { $, clamp, clock, drag, placeOf } from "./common.js";

const strip = $("#timeline");

/** How far along the strip a frame starts, from 0 to 1. */
function shareOf({ times, view }, frame) {
  return clamp((times[frame] - times[view[0]]) / (times[view[1]] - times[view[0]]), 0, 1);
}

function frameAt({ times, view }, event) {
  const { left, width } = strip.getBoundingClientRect();
  const share = (event.clientX - left) / width;
  const seconds = times[view[0]] + share * (times[view[1]] - times[view[0]]);
  return clamp(placeOf(times, seconds), view[0], view[1] - 1);
}

export function drawTimeline(scene, { span, track }) {
  const steps = track?.frames.map((frame, n) => [frame, track.chances[n]]) ?? [];
  if (track) {
    const [start, end] = track.span;
    steps.unshift([start, 0], [start, track.chances[0]]);
    steps.push([end, track.chances.at(-1)], [end, 0]);
  }
  const points = steps.map(([frame, chance]) => [1000 * shareOf(scene, frame), 100 - 92 * chance]);
  $("polygon", strip).setAttribute("points", points.join(" "));
  $("#span").style.left = `${100 * shareOf(scene, span[0])}%`;
  $("#span").style.right = `${100 - 100 * shareOf(scene, span[1])}%`;
  strip.ariaValueMin = scene.view[0];
  strip.ariaValueMax = scene.view[1] - 1;
}

export function drawPlayhead(scene, frame) {
  $("#playhead").style.left = `${50 * (shareOf(scene, frame) + shareOf(scene, frame + 1))}%`;
  $("#clock").textContent = `${clock(scene.times[frame])}\nframe ${frame}`;
  strip.ariaValueNow = frame;
}

/** A press seeks, and dragging an end of the span moves that end. */
export function watchTimeline(viewer) {
  strip.addEventListener("pointerdown", event => {
    const { scene, draft } = viewer, end = event.target.dataset.end;
    if (!scene || event.button) return;
    const follow = pointer => {
      let frame = frameAt(scene, pointer);
      if (end === "start") frame = Math.min(frame, draft.span[1] - 1);
      if (end === "end") frame = Math.max(frame, draft.span[0]);
      if (end) viewer.preview(draft.withEnd(end, frame, scene.view));
      scene.player.seek(frame);
    };
    if (end) scene.player.seek(end === "start" ? draft.span[0] : draft.span[1] - 1);
    else follow(event);
    drag(event, strip, { move: follow, drop: () => viewer.keepPreview(), cancel: () => viewer.preview() });
  });
}
