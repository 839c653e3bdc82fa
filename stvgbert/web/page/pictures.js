// Loading the hits' pictures two at a time. A browser opens only six connections to a server, and
// a verdict must not wait for one behind the pictures of a long video.

const AT_ONCE = 2;

const wanted = new WeakMap(), waiting = new Set();
let loading = 0;

export function loadPicture(image, source) {
  if (wanted.get(image) === source) return;
  wanted.set(image, source);
  waiting.add(image);
  loadNext();
}

async function loadNext() {
  const [image] = waiting;
  if (!image || loading === AT_ONCE) return;
  waiting.delete(image);
  loading++;
  if (image.isConnected) {
    image.src = wanted.get(image);
    await image.decode().catch(() => {});
    image.parentElement.classList.toggle("unseen", image.complete && !image.naturalWidth);
  } else wanted.delete(image);
  loading--;
  loadNext();
}
