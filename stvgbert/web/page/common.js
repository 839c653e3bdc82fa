// Calling the API, and a few small helpers. Text from outside is only ever set as textContent.

export const $ = (selector, within = document) => within.querySelector(selector);

export const pause = milliseconds => new Promise(done => setTimeout(done, milliseconds));

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;

export function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** A screen reader announces a live region each time it is set, even to the same text. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** As a player shows it: 0:07.5, or 1:02:07.5. */
export function clock(seconds) {
  const tenths = Math.round(10 * seconds), minutes = Math.floor(tenths / 600);
  const padded = String(minutes % 60).padStart(2, "0");
  const whole = minutes >= 60 ? `${Math.floor(minutes / 60)}:${padded}` : minutes;
  return `${whole}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** The last place in an increasing list whose value is at most `value`, or else 0. */
export function placeOf(list, value) {
  let low = 0, high = list.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (list[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value].flat().map(v => [key, v]));
  return `/api/${path}?${new URLSearchParams(pairs)}`;
}

/**
 * While the server says to try later, this does so and tells `onWait` why, until that returns
 * false. Any other fault is thrown, with its HTTP `status`.
 */
export async function api(path, { query, body, method, headers, onWait, onHeaders } = {}) {
  for (;;) {
    const response = await fetch(address(path, query), {
      method: method ?? (body ? "POST" : "GET"),
      headers: { "Content-Type": "application/json", ...headers },
      body: JSON.stringify(body),
    }).catch(() => {
      throw new Error("The server does not answer. Start it again with `stvgbert serve`.");
    });
    const answer = await response.json().catch(() => null);
    onHeaders?.(response.headers);
    if (response.ok) return answer;
    const message = answer?.detail ?? `The server failed (${response.status}). Its terminal says why.`;
    const seconds = Number(response.headers.get("Retry-After"));
    if (!seconds || onWait?.(message) === false) {
      throw Object.assign(new Error(message), { status: response.status });
    }
    await pause(1000 * seconds);
  }
}

/** Follow a pointer that was pressed on `target` until it is let go, or the browser takes it. */
export function drag(event, target, { move, drop, cancel }) {
  const listening = new AbortController(), options = { signal: listening.signal };
  const ending = handler => last => {
    listening.abort();
    handler?.(last);
  };
  target.setPointerCapture(event.pointerId);
  target.addEventListener("pointermove", move, options);
  target.addEventListener("pointerup", ending(drop), options);
  target.addEventListener("pointercancel", ending(cancel), options);
}
