// The viewer's keys and buttons.

import { tracksOn, watchBoxes } from "./boxes.js";
import { $, clamp } from "./common.js";
import { watchTimeline } from "./timeline.js";
import { inPicture } from "./tubes.js";

const KEYS = {
  y: "right", n: "wrong", a: "absent", s: "start", e: "end", b: "box", t: "track", u: "undo",
  j: "next", k: "previous", delete: "remove", backspace: "remove", " ": "play", escape: "close",
};
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const NUDGE_SHARE = 0.04;
const HINTS = {
  frames: "The blue curve is the evidence over time. ← → step a frame, and ten with Shift. " +
    "Drag the box or the span's ends. A click or a digit picks another track.",
  box: "Arrows move the box, and with Shift resize it. B or Enter saves it, and Esc puts it back. " +
    "You can also drag a corner, or draw the box anew.",
};

const dialog = $("#viewer");

export function watchControls(viewer) {
  const isNudging = () => $("#box-mode").ariaPressed === "true";
  /** What `isNudging` will say once the actions that wait have run. */
  let willNudge = false;

  function setNudging(isOn) {
    $("#box-mode").ariaPressed = isOn;
    $("#hint").textContent = isOn ? HINTS.box : HINTS.frames;
  }

  function moveEnd(which) {
    const { player, view } = viewer.scene, frame = player.wanted;
    player.seek(frame);
    return viewer.correct(viewer.draft.withEnd(which, frame, view));
  }

  function nextTrack() {
    const { scene, draft } = viewer, tracks = tracksOn(scene, scene.player.wanted);
    const track = tracks[(tracks.indexOf(draft.track) + 1) % tracks.length];
    if (track && track !== draft.track) return viewer.takeTrack(track);
    viewer.say("No other track is in view on this frame. Drag on the picture to draw the box.");
  }

  function arrow([right, down], isShifted) {
    const { scene } = viewer, { player, view } = scene;
    if (!isNudging()) {
      player.seek(clamp(player.wanted + right * (isShifted ? 10 : 1), view[0], view[1] - 1));
      return;
    }
    player.stop();
    const box = inPicture(viewer.shown.boxAt(player.frame), scene);
    const step = Math.max(1, NUDGE_SHARE * Math.max(box[2] - box[0], box[3] - box[1]));
    const nudged = box.map((side, n) => side + (isShifted && n < 2 ? 0 : step * [right, down][n % 2]));
    viewer.preview(viewer.draft.withBox(player.frame, inPicture(nudged, scene)));
  }

  // These work even if the hit's video could not be loaded.
  const always = {
    next: () => viewer.step(1),
    previous: () => viewer.step(-1),
    undo: () => viewer.undo(),
  };
  const loaded = {
    right: () => viewer.judge("right"),
    wrong: () => viewer.judge("wrong"),
    absent: () => viewer.judge("absent"),
    start: () => moveEnd("start"),
    end: () => moveEnd("end"),
    track: nextTrack,
    remove: () => viewer.remove(),
    play: () => (viewer.scene.player.isPlaying ? viewer.scene.player.stop() : viewer.play()),
  };

  /** A box that is being nudged is saved before anything else is done. */
  function run(action) {
    willNudge = false;
    viewer.act(async () => {
      const wasNudging = isNudging();
      setNudging(false);
      if (wasNudging && viewer.shown !== viewer.draft) await viewer.correct(viewer.shown);
      await action(wasNudging);
    });
  }

  /** The action is dropped if another hit has come up since, so that none is judged unseen. */
  function runOnThisHit(action) {
    const { scene } = viewer;
    run(wasNudging => scene && scene === viewer.scene && action(wasNudging));
  }

  function perform(name) {
    if (name === "close") {
      run(() => {});
      viewer.close();
    } else if (name === "box") {
      const isTurningOn = !willNudge && Boolean(viewer.scene);
      runOnThisHit(wasNudging => {
        if (wasNudging) return;
        viewer.scene.player.seek(viewer.scene.player.wanted);
        setNudging(true);
      });
      willNudge = isTurningOn;
    } else if (name in always) run(always[name]);
    else runOnThisHit(loaded[name]);
  }

  dialog.addEventListener("click", event => {
    const name = event.target.closest("[data-do]")?.dataset.do;
    // The second half of a double click would judge the next hit.
    if (!name || (event.detail > 1 && event.target.closest("#verdicts"))) return;
    // After a click with the mouse, Space should play, and not press that button again.
    if (event.detail) dialog.focus();
    perform(name);
  });

  dialog.addEventListener("keydown", event => {
    const key = event.key.toLowerCase(), hasControl = event.ctrlKey || event.metaKey;
    const pressesButton = event.target.matches("button") && [" ", "enter"].includes(key);
    if (event.altKey || pressesButton || (hasControl && key !== "z")) return;
    if (key in ARROWS) viewer.act(() => viewer.scene && arrow(ARROWS[key], event.shiftKey));
    else if (event.repeat) return; // A key that is held must not judge hits that nobody saw.
    else if (willNudge && key === "escape") {
      willNudge = false;
      viewer.act(() => viewer.preview(void setNudging(false)));
    } else if (willNudge && key === "enter") perform("box");
    else if (hasControl) perform("undo");
    else if (key in KEYS) perform(KEYS[key]);
    else if (/^[1-9]$/.test(key)) {
      runOnThisHit(() => {
        const track = viewer.scene.tracks[key - 1];
        if (track && track !== viewer.draft.track) return viewer.takeTrack(track);
      });
    } else return;
    event.preventDefault();
  });

  dialog.addEventListener("close", () => viewer.scene?.player.stop());
  setNudging(false);
  watchTimeline(viewer);
  watchBoxes(viewer);
}
