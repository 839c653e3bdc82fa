// Joins the parts of the page, and keeps them in step with the server.

import { $, api, pause } from "./common.js";
import { watchControls } from "./controls.js";
import { Results, showState } from "./results.js";
import { Server } from "./server.js";
import { Viewer } from "./viewer.js";

const BUSY_MILLISECONDS = 1000, IDLE_MILLISECONDS = 2500;

const server = new Server(), viewer = new Viewer(), results = new Results(viewer, server);

/** The sentence is kept after the #, so that reloading and going back work. */
function searchFromAddress() {
  const sentence = new URLSearchParams(location.hash.slice(1)).get("sentence");
  $("#sentence").value = sentence ?? "";
  if (sentence) results.search(sentence);
}

function welcome({ index }) {
  if (index.ready + index.waiting || index.state === "scanning") {
    const how = "Name a person or thing, and what they wear or do. Then open a hit to watch it, " +
      "and correct it. With a corrected hit in each of about ten videos, a new model can learn.";
    showState("Describe who or what to look for", how);
  } else {
    const how = "Copy some into it or its subfolders. They are found and indexed without a restart.";
    showState("This folder has no video that can be searched", how);
  }
}

function askForToken(isNeeded) {
  if ($("#signed-in").hidden === isNeeded) return;
  $("#signed-in").hidden = isNeeded;
  $("#sign-in").hidden = !isNeeded;
  $(isNeeded ? "#token" : "#sentence").focus();
}

async function follow() {
  try {
    const health = await server.poll();
    askForToken(false);
    results.follow(health);
    if (!location.hash) welcome(health);
    server.countLabels();
  } catch (error) {
    askForToken(error.status === 401);
  }
}

$("#search").onsubmit = async event => {
  event.preventDefault();
  const sentence = $("#sentence").value.trim(), hash = `#${new URLSearchParams({ sentence })}`;
  if (hash !== location.hash) history.pushState(null, "", hash);
  await results.search(sentence);
  // The keyboard goes on to the hits, unless the next sentence is being typed already.
  const isTyping = $("#sentence").value.trim() !== sentence;
  if (results.listed.length && !isTyping && !$("#viewer").open) results.focus(results.listed[0]);
};

$("#sign-in").onsubmit = async event => {
  event.preventDefault();
  const headers = { Authorization: `Bearer ${$("#token").value.trim()}` };
  try {
    await api("session", { method: "POST", headers });
    location.reload();
  } catch {
    $("#token-fault").textContent = "That is not the token that the server was started with.";
  }
};

$("#hits").onkeydown = event => {
  const cards = [...$("#hits").children], place = cards.indexOf(event.target.closest("li"));
  const columns = cards.filter(card => card.offsetTop === cards[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!cards[place + step] || event.altKey) return;
  event.preventDefault();
  $("button", cards[place + step]).focus();
};

document.addEventListener("keydown", event => {
  const isTaken = event.target.matches("input, select") || $("#viewer").open;
  if (isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") $("#sentence").select();
  else if (event.key.toLowerCase() === "r" && results.listed.length) results.review();
  else return;
  event.preventDefault();
});

$("#viewer").addEventListener("close", () => results.resume(viewer.hit));
addEventListener("hashchange", () => {
  if ($("#viewer").open) $("[data-do=close]").click();
  if (location.hash) searchFromAddress();
  else location.reload();
});
watchControls(viewer);
await follow();
if (!$("#signed-in").hidden && location.hash) searchFromAddress();
for (;;) {
  await pause(server.isBusy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
  if (!document.hidden) await follow();
}
