// A button plays its notes, which are rows of [start, seconds, pitch, voice]. A second press stops it.
let playing = null;

function stop() {
  playing?.button.setAttribute("aria-pressed", "false");
  playing?.audio.close();
  clearInterval(playing?.timer);
  playing = null;
}

function strike(audio, start, seconds, pitch, voice) {
  const frequency = 440 * 2 ** ((pitch - 69) / 12);
  const tone = new OscillatorNode(audio, { type: voice ? "sine" : "triangle", frequency });
  const level = new GainNode(audio, { gain: 0 });
  level.gain.setTargetAtTime(0.2, start, 0.005);
  level.gain.setTargetAtTime(0, start + seconds * 0.9, 0.015);
  tone.connect(level).connect(audio.destination);
  tone.start(start);
  tone.stop(start + seconds + 0.1);
}

function play(button) {
  const audio = new AudioContext();
  const waiting = JSON.parse(button.dataset.notes).sort((a, b) => b[0] - a[0]);
  const end = waiting.reduce((last, [start, seconds]) => Math.max(last, start + seconds), 0);
  // Only the next two seconds are scheduled, as thousands of waiting oscillators would stutter.
  const schedule = () => {
    while (waiting.length && waiting.at(-1)[0] < audio.currentTime + 2) {
      const [start, ...note] = waiting.pop();
      strike(audio, start + 0.1, ...note);
    }
    if (audio.currentTime > end + 0.3) stop();
  };
  playing = { button, audio, timer: setInterval(schedule, 200) };
  button.setAttribute("aria-pressed", "true");
  schedule();
}

document.addEventListener("click", ({ target }) => {
  if (!target.dataset?.notes) return;
  const again = playing?.button === target;
  stop();
  if (!again) play(target);
});
