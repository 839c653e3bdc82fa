// The geometry of tubes and tracks. Boxes are x1, y1, x2, y2 in the video's pixels, and a span is
// [start, end) in its frames.

import { clamp, placeOf } from "./common.js";

const SAME_OBJECT_IOU = 0.3;
const MIN_SIDE = 2;

export const spanOf = record => [record.start_frame, record.end_frame];

export const holds = ([start, end], frame) => start <= frame && frame < end;

export const shared = (one, other) => [Math.max(one[0], other[0]), Math.min(one[1], other[1])];

export const middle = ([start, end]) => Math.floor((start + end) / 2);

export const recordBox = (record, frame) =>
  record.boxes[clamp(frame - record.start_frame, 0, record.boxes.length - 1)];

/** Linear between the track's steps, and held beyond them. */
export function trackBox({ frames, boxes }, frame) {
  const before = placeOf(frames, frame), after = Math.min(before + 1, frames.length - 1);
  const share = clamp((frame - frames[before]) / (frames[after] - frames[before] || 1), 0, 1);
  return boxes[before].map((side, n) => side + share * (boxes[after][n] - side));
}

export const area = ([x1, y1, x2, y2]) => Math.max(0, x2 - x1) * Math.max(0, y2 - y1);

function iou(a, b) {
  const both = area(a.map((side, n) => (n < 2 ? Math.max : Math.min)(side, b[n])));
  return both / (area(a) + area(b) - both || 1);
}

/** The mean IoU of two functions from a frame to a box, on up to 50 frames of a span. */
function meanIou([start, end], one, other) {
  const count = Math.min(50, end - start);
  let total = 0;
  for (let n = 0; n < count; n++) {
    const frame = start + Math.floor(((n + 0.5) * (end - start)) / count);
    total += iou(one(frame), other(frame)) / count;
  }
  return total;
}

function closest(items, likeness) {
  const scores = items.map(likeness), best = Math.max(...scores);
  return best > SAME_OBJECT_IOU ? items[scores.indexOf(best)] : undefined;
}

/** Of these labels, the one that shows the same object as `record`. A bare span may be of any. */
export function sameObject(record, labels) {
  return closest(labels, label => {
    const span = shared(spanOf(record), spanOf(label));
    if (!(span[0] < span[1])) return 0;
    if (!label.boxes) return SAME_OBJECT_IOU + 0.01;
    return meanIou(span, frame => recordBox(record, frame), frame => recordBox(label, frame));
  });
}

/** The track that a record follows. */
export function trackOf(record, tracks) {
  return closest(tracks, track => {
    const span = shared(spanOf(record), track.span);
    const part = (span[1] - span[0]) / record.boxes.length;
    const overlap = meanIou(span, frame => recordBox(record, frame), f => trackBox(track, f));
    return overlap * (0.5 + part / 2);
  });
}

const sizes = ([x1, y1, x2, y2]) => [x2 - x1, y2 - y1, x2 - x1, y2 - y1].map(s => Math.max(s, 1));

/** How far each side moved, as a share of the box's size, so that it scales with the object. */
const offsets = (from, to) => sizes(from).map((size, n) => (to[n] - from[n]) / size);

const moved = (box, by, weight = 1) => sizes(box).map((size, n) => box[n] + weight * by[n] * size);

export function inPicture([x1, y1, x2, y2], { width, height }) {
  const left = clamp(x1, 0, width - MIN_SIDE), top = clamp(y1, 0, height - MIN_SIDE);
  return [left, top, clamp(x2, left + MIN_SIDE, width), clamp(y2, top + MIN_SIDE, height)];
}

/**
 * A tube that is being corrected. It is never changed, so undo just goes back to an earlier one.
 * `boxAt` also answers outside the span, and `pins` are the frames on which the box was adjusted.
 */
export class Draft {
  constructor(fields) {
    Object.assign(this, { pins: [], isTimed: false }, fields);
  }

  /** Beyond the record's own frames its box follows the track, if there is one. */
  static of(record, track, span = spanOf(record)) {
    const boxAt = frame => {
      const nearest = clamp(frame, record.start_frame, record.end_frame - 1);
      const box = recordBox(record, nearest);
      if (nearest === frame || !track) return box;
      return moved(trackBox(track, frame), offsets(trackBox(track, nearest), box));
    };
    return new Draft({ span, track, boxAt });
  }

  /** A start after the end takes the end along, keeping the length, and the other way round. */
  withEnd(which, frame, [first, last]) {
    let [start, end] = this.span;
    const length = end - start;
    if (which === "start") [start, end] = [frame, frame < end ? end : Math.min(frame + length, last)];
    else [start, end] = [frame >= start ? start : Math.max(frame + 1 - length, first), frame + 1];
    return new Draft({ ...this, span: [start, end], isTimed: true });
  }

  /** It takes the model's span for that track, unless a person has set the time. */
  withTrack(track) {
    const kept = shared(this.span, track.span), isTimed = this.isTimed && kept[0] < kept[1];
    const boxAt = frame => trackBox(track, frame);
    return new Draft({ span: isTimed ? kept : track.window, track, boxAt, isTimed });
  }

  /** The change applies to the whole tube, but fades out towards the frames adjusted before. */
  withBox(frame, box) {
    const change = offsets(this.boxAt(frame), box);
    const before = Math.max(...this.pins.filter(pin => pin < frame));
    const after = Math.min(...this.pins.filter(pin => pin > frame));
    const boxAt = other => {
      const reach = (other < frame ? before : after) - frame;
      return moved(this.boxAt(other), change, Math.max(0, 1 - (other - frame) / reach));
    };
    return new Draft({ ...this, boxAt, pins: [...this.pins, frame] });
  }

  /** The fields of a record that state this tube. */
  answer(size) {
    const [start, end] = this.span;
    const box = frame => inPicture(this.boxAt(frame), size).map(side => +side.toFixed(2));
    const boxes = Array.from({ length: end - start }, (_, n) => box(start + n));
    return { start_frame: start, end_frame: end, boxes };
  }
}
