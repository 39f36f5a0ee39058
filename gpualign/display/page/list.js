// Opens figures, changes their view, and filters the lists.
async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function fill(later) {
  later.classList.remove("later");
  later.innerHTML = await unpacked(later.dataset.packed);
}

document.addEventListener("toggle", ({ target }) => {
  for (const later of target.querySelectorAll(".later[data-packed]")) {
    if (!later.closest("details:not([open])")) fill(later);
  }
}, true);

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.view) return;
  const views = target.closest(".figure").querySelectorAll(".view");
  [...target.parentNode.children].forEach((tab, number) => {
    tab.setAttribute("aria-pressed", tab === target);
    views[number].hidden = tab !== target;
  });
});

const MOST_OPENED_BY_A_FILTER = 3;
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

document.querySelector(".filter")?.addEventListener("input", ({ target }) => {
  const words = plain(target.value).split(/\s+/);
  const fits = (line) => {
    const text = plain(line?.querySelector(".names").textContent ?? "");
    return words.every((word) => text.includes(word));
  };
  const sections = [...document.querySelectorAll(".section")].filter((section) => {
    const whole = fits(section.querySelector(":scope > summary"));
    const entries = [...section.querySelectorAll(".entry")];
    for (const entry of entries) entry.hidden = !whole && !fits(entry);
    section.hidden = !whole && entries.every((entry) => entry.hidden);
    return !section.hidden;
  });
  for (const section of sections) section.open = target.value && sections.length <= MOST_OPENED_BY_A_FILTER;
  if (playing?.figure.closest("[hidden]")) stop();
});
