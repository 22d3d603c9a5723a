// The rating window cannot reach into MTurk's frame, so the frame asks the server how it goes.
const POLL_MS = 2000;
const shown = document.getElementById("hit")?.dataset.phase;

async function follow() {
  try {
    const { phase } = await (await fetch(`${location.search}&phase`)).json();
    if (phase !== shown) return location.reload();
  } catch {
    // The connection dropped: the next round asks again.
  }
  setTimeout(follow, POLL_MS);
}

setTimeout(follow, POLL_MS);
