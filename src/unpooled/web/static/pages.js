// The pages work without this. It moves the progress bar, and keeps a double click from counting twice.
"use strict";

async function follow(box) {
  const bar = box.querySelector("progress");
  const task = box.querySelector("#task");
  try {
    for (;;) {
      const state = await (await fetch(box.dataset.source)).json();
      if (!state.running) return location.reload();
      if (task.textContent !== state.task) task.textContent = state.task;
      box.querySelector("#elapsed").textContent = state.elapsed;
      if (state.share === null) bar.removeAttribute("value");
      else bar.value = state.share;
    }
  } catch {
    task.textContent = "unpooled does not answer. If its window was closed, start it again.";
    bar.value = 0;
  }
}

const progress = document.getElementById("progress");
if (progress) follow(progress);

document.addEventListener("submit", (event) => {
  if (document.body.classList.contains("busy")) return event.preventDefault();
  document.body.classList.add("busy");
  // Loading may be stopped by hand, which no event tells.
  setTimeout(() => document.body.classList.remove("busy"), 3000);
});
window.addEventListener("pageshow", () => document.body.classList.remove("busy"));
