// A button plays its notes, which are rows of [start, seconds, pitch, link, side].
// In each view, the elements of link N have the class kN.
let audio = null;
let playing = null;

function strike(output, start, seconds, pitch, mellow = false) {
  const frequency = 440 * 2 ** ((pitch - 69) / 12);
  const tone = new OscillatorNode(audio, { type: mellow ? "sine" : "triangle", frequency });
  const level = new GainNode(audio, { gain: 0 });
  level.gain.setTargetAtTime(0.2, start, 0.005);
  level.gain.setTargetAtTime(0, start + seconds * 0.9, 0.015);
  tone.connect(level).connect(output);
  tone.start(start);
  tone.stop(start + seconds + 0.1);
}

function speakers() {
  audio ??= new AudioContext();
  audio.resume();
  return audio.destination;
}

function stop() {
  if (!playing) return;
  const { button, figure, output, playhead, timer } = playing;
  clearInterval(timer);
  output.disconnect();
  playhead.remove();
  button.setAttribute("aria-pressed", "false");
  figure.querySelector(".stop").disabled = true;
  figure.querySelector(".seek").value = 0;
  playing = null;
}

// `startOf` gets the notes and their total length, and gives the second to start from.
function play(button, startOf) {
  const notes = JSON.parse(button.dataset.notes).sort((a, b) => a[0] - b[0]);
  const end = notes.reduce((last, [start, seconds]) => Math.max(last, start + seconds), 0);
  const from = startOf(notes, end);
  stop();
  const destination = speakers();
  const output = new GainNode(audio);
  output.connect(destination);
  const figure = button.closest(".figure");
  const playhead = figure.appendChild(document.createElement("div"));
  playhead.className = "playhead";
  const zero = audio.currentTime + 0.08 - from;
  const duet = notes.some((note) => note[4] !== notes[0][4]);
  const waiting = notes.filter(([start]) => start >= from).reverse();

  const advance = () => {
    const now = Math.max(audio.currentTime - zero, from);
    if (now > end + 0.2 || !figure.isConnected) return stop();
    // Only the next two seconds are scheduled, as thousands of waiting oscillators would stutter.
    while (waiting.length && waiting.at(-1)[0] < now + 2) {
      const [start, seconds, pitch, , side] = waiting.pop();
      strike(output, zero + start, seconds, pitch, duet && side);
    }
    figure.querySelector(".seek").value = now / end;
    follow(figure, playhead, notes.findLast(([start]) => start <= now)?.[3]);
  };
  playing = { button, figure, output, playhead, timer: setInterval(advance, 40) };
  button.setAttribute("aria-pressed", "true");
  figure.querySelector(".stop").disabled = false;
  advance();
}

function follow(figure, playhead, link) {
  const cue = [...figure.querySelectorAll(`.k${link}`)].find((each) => each.closest("div").offsetParent);
  playhead.hidden = !cue;
  if (!cue) return;
  const [frame, note, system] = [figure, cue.querySelector(".notehead") ?? cue, cue.closest(".system, svg")]
    .map((element) => element.getBoundingClientRect());
  const top = `${Math.round(system.top - frame.top)}px`;
  const hasTurned = playhead.style.top && playhead.style.top !== top;
  Object.assign(playhead.style, { top, left: `${note.left - frame.left}px`, height: `${system.height}px` });
  // Turn the page for a reader who was following, but not for one who has scrolled away.
  if (hasTurned && system.bottom > innerHeight && system.top < innerHeight + 60) {
    playhead.scrollIntoView({ block: "center", behavior: "smooth" });
  }
}

// The button that is playing in this figure, or else that of one staff: by default, the lowest.
function buttonOf(figure, side = 1) {
  const buttons = figure.querySelectorAll(".play");
  return playing?.figure === figure ? playing.button : (buttons[side] ?? buttons[0]);
}

document.addEventListener("click", ({ target }) => {
  const figure = target.closest(".figure");
  const note = target.closest(".note");
  if (target.matches(".stop") || target === playing?.button) {
    stop();
  } else if (target.matches(".play")) {
    const share = playing ? 0 : figure.querySelector(".seek").value;
    play(target, (_, end) => share * end);
  } else if (figure && note) {
    const link = Number(note.getAttribute("class").match(/k(\d+)/)?.[1] ?? NaN);
    const side = note.closest(".staff").matches(".staff ~ .staff") ? 1 : 0;
    if (link >= 0) play(buttonOf(figure, side), (notes) => notes.find((each) => each[3] >= link)?.[0] ?? 0);
  }
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches(".seek")) return;
  const share = target.value;
  play(buttonOf(target.closest(".figure")), (_, end) => share * end);
});

document.addEventListener("toggle", ({ target }) => {
  if (!target.open && target.contains(playing?.figure ?? null)) stop();
}, true);
