// Sends the query as it changes, and shows what the server engraves. Only the latest request counts.
const $ = (id) => document.getElementById(id);
const FIRST_HITS = 10;
const MOST_HITS = 200;
// A note that is half typed is not yet a mistake, so a message waits longer than a search does.
const MS_BEFORE_A_SEARCH = 40;
const MS_BEFORE_A_MESSAGE = 700;

let query = null;
let hits = FIRST_HITS;
let latest = new AbortController();
let timer = null;

async function ask(address, options) {
  const response = await fetch(address, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("the server does not answer; is gpualign serve still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function say(message) {
  $("message").textContent = message;
  $("notes").setAttribute("aria-invalid", Boolean(message));
}

async function attempt(work, patience = 0) {
  latest.abort();
  clearTimeout(timer);
  const { signal } = (latest = new AbortController());
  $("results").setAttribute("aria-busy", true);
  try {
    await work({ method: "POST", signal });
    $("results").setAttribute("aria-busy", false);
  } catch (error) {
    if (signal.aborted) return;
    timer = setTimeout(() => {
      say(error.message);
      $("results").hidden = true;
      $("query").hidden = !query;
      stop();
    }, patience);
  }
}

async function setQuery(address, options, isTyped) {
  query = null;
  const answer = await ask(address, options);
  const [heading, music] = $("query").children;
  const remark = Object.assign(document.createElement("p"), { className: "remark", textContent: answer.remark });
  heading.textContent = isTyped ? "" : answer.name;
  music.innerHTML = answer.html;
  music.append(remark);
  $("query").hidden = false;
  if (!isTyped) $("notes").value = "";
  [query, hits] = [answer.address, FIRST_HITS];
  await search({ ...options, body: null });
}

async function search(options) {
  say("");
  if (!query) return ($("results").hidden = true);
  const answer = await ask(`${query}/${$("task").value}top=${hits}`, options);
  $("lines").innerHTML = answer.html;
  $("summary").textContent = answer.remark;
  $("table").href = `${answer.address}/table`;
  $("more").hidden = !answer.more;
  $("results").hidden = false;
  inView.disconnect();
  for (const later of $("lines").querySelectorAll(".later")) inView.observe(later);
}

const inView = new IntersectionObserver(async (changes) => {
  for (const { target, isIntersecting } of changes) {
    if (!isIntersecting || !target.isConnected) continue;
    inView.unobserve(target);
    try {
      target.innerHTML = (await ask(target.dataset.address)).html;
    } catch (error) {
      target.textContent = error.message;
    }
    target.className = "";
  }
}, { rootMargin: "600px" });

function typed(patience) {
  const body = $("notes").value.trim();
  attempt(async (options) => {
    if (body) return setQuery("queries", { ...options, body }, true);
    query = null;
    $("query").hidden = true;
    stop();
    await search(options);
  }, patience);
}

function upload(file) {
  if (file) attempt((options) => setQuery(`queries?file=${encodeURIComponent(file.name)}`, { ...options, body: file }));
}

function edit(text) {
  $("notes").value = text.trim();
  $("notes").scrollLeft = $("notes").scrollWidth;
  typed(0);
}

// A black key has two names. It takes the one nearer on the line of fifths to the notes before it.
function nameOf(key) {
  const fifths = (name) => "FCGDAEB".indexOf(name[0]) + 7 * ((name[1] === "#") - (name[1] === "b"));
  const before = ($("notes").value.match(/[A-G][#b]?/g) ?? ["D"]).map(fifths);
  const middle = before.reduce((sum, each) => sum + each) / before.length;
  return key.value.split(" ").sort((a, b) => Math.abs(fifths(a) - middle) - Math.abs(fifths(b) - middle))[0];
}

const repeat = () => (query && !$("notes").value ? attempt(search) : typed(0));

$("notes").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(typed, MS_BEFORE_A_SEARCH, MS_BEFORE_A_MESSAGE);
};
document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  repeat();
};
$("task").onchange = repeat;
$("more").onclick = () => {
  hits = Math.min(2 * hits, MOST_HITS);
  attempt(search);
};
$("rest").onclick = () => edit(`${$("notes").value} r${$("length").value}`);
$("undo").onclick = () => edit($("notes").value.trim().replace(/\S+$/, ""));
$("clear").onclick = () => edit("");
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  upload($("file").files[0]);
  $("file").value = "";
};

document.addEventListener("click", ({ target }) => {
  if (target.dataset.pitch) {
    strike(speakers(), audio.currentTime, 0.35, Number(target.dataset.pitch));
    edit(`${$("notes").value} ${nameOf(target)}${$("length").value}`);
  } else if (target.dataset.like) {
    attempt((options) => setQuery(target.dataset.like, options));
    scrollTo({ top: 0, behavior: "smooth" });
  }
});

for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") upload(event.dataTransfer.files[0]);
  });
}
