// Plays the arm on a canvas, in parallel projection. report/scene.py makes the data.
((figure) => {
  const scene = JSON.parse(figure.querySelector("script[type='application/json']").textContent);
  const [canvas, slider, clock, speed, play] = ["canvas", "input", "output", "select", ".play"].map(
    (selector) => figure.querySelector(selector),
  );
  const pen = canvas.getContext("2d");
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const positions = new Int16Array(bytes(scene.positions).buffer);
  const activations = bytes(scene.activations);
  const { times } = scene;
  const MISSING = -32768;
  const INK = "#22262b";
  const TRAIL_SECONDS = 10;
  const camera = { yaw: 0, pitch: 0, zoom: 1, pointer: null };
  let animation = null;

  const indices = ([first, stop]) => Array.from({ length: stop - first }, (_, k) => first + k);

  function shade(level) {
    const place = level * (scene.ramp.length - 1);
    const below = Math.min(Math.floor(place), scene.ramp.length - 2);
    const channel = (stop, k) => parseInt(scene.ramp[stop].substr(1 + 2 * k, 2), 16);
    const mixed = (k) => channel(below, k) + (channel(below + 1, k) - channel(below, k)) * (place - below);
    return `rgb(${[0, 1, 2].map(mixed)})`;
  }

  // How one of the scene's views, which share the canvas side by side, maps points to pixels.
  function projection({ centre, radius, yaw, pitch }, place) {
    const [width, height] = [canvas.clientWidth / scene.views.length, canvas.clientHeight];
    const scale = (camera.zoom * 0.48 * Math.min(width, height)) / radius;
    const [sine, cosine] = [Math.sin(yaw + camera.yaw), Math.cos(yaw + camera.yaw)];
    const tilt = pitch + camera.pitch;
    // To rightward, downward and towards the viewer.
    const turned = ([x, y, z]) => {
      const forward = x * sine + z * cosine;
      return [
        x * cosine - z * sine,
        forward * Math.sin(tilt) - y * Math.cos(tilt),
        forward * Math.cos(tilt) + y * Math.sin(tilt),
      ];
    };
    const pixel = (frame, point) => {
      const at = 3 * (frame * scene.points + point);
      if (positions[at] === MISSING) return null;
      const [x, y, depth] = turned(centre.map((middle, k) => scale * (positions[at + k] - middle)));
      return [x + (place + 0.5) * width, y + height / 2, depth];
    };
    return { left: place * width, width, height, scale, turned, pixel };
  }

  function stroke(points, colour, width) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.beginPath();
    points.forEach(([x, y]) => pen.lineTo(x, y));
    pen.stroke();
  }

  function circle([x, y], radius, outline, fill) {
    Object.assign(pen, { strokeStyle: outline, fillStyle: fill, lineWidth: 1.5 });
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }

  function write(text, x, y, align = "center") {
    Object.assign(pen, { fillStyle: INK, strokeStyle: "white", lineWidth: 4, textAlign: align });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }

  // Every straight piece of bone and muscle, the farthest first.
  function pieces(frame, at) {
    const found = [];
    for (let point = scene.bones[0]; point < scene.bones[1]; point += 2) {
      found.push({ ends: [at(point), at(point + 1)], colour: "#eee9dd", width: 5.5, edge: "#8f8a7c" });
    }
    scene.paths.forEach(([first, stop], muscle) => {
      const level = activations[frame * scene.paths.length + muscle] / 255;
      const name = `${scene.muscleNames[muscle]}: ${(level ** 2 * scene.top).toFixed(2)}`;
      const style = { name, colour: shade(level), width: (scene.paths.length > 20 ? 1.2 : 2.2) + 2.5 * level };
      for (const point of indices([first + 1, stop])) {
        found.push({ ends: [at(point - 1), at(point)], ...style });
      }
    });
    const depth = ({ ends, width }) => ends[0][2] + ends[1][2] + width; // of two in one place, the more active
    return found.filter(({ ends }) => ends.every(Boolean)).sort((a, b) => depth(a) - depth(b));
  }

  function drawTrail(frame, { pixel }) {
    const recent = indices([0, times.length]).filter((k) => Math.abs(times[k] - times[frame]) < TRAIL_SECONDS);
    for (const point of indices(scene.hand)) {
      stroke(recent.map((k) => pixel(k, point)), "#009e73", 1.2);
    }
  }

  function drawAxesAndScale({ left, width, height, scale, turned }) {
    const [x, y] = [left + 48, height - 44];
    scene.axes.forEach((name, axis) => {
      const [across, down] = turned([0, 1, 2].map((k) => +(k === axis)));
      stroke([[x, y], [x + 24 * across, y + 24 * down]], INK, 1);
      write(name, x + 33 * across, y + 33 * down);
    });
    const [right, length] = [left + width - 20, (0.1 / scene.metresPerStep) * scale];
    stroke([[right - length, y + 24], [right, y + 24]], INK, 1.5);
    write("10 cm", right, y + 14, "right");
  }

  function nameUnderPointer(named) {
    const [x, y] = camera.pointer;
    const distance = ({ ends: [[ax, ay], [bx, by]] }) => {
      const along = ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2);
      const share = Math.min(Math.max(along || 0, 0), 1);
      return Math.hypot(ax + share * (bx - ax) - x, ay + share * (by - ay) - y);
    };
    const near = named.filter((part) => part.name && distance(part) < 6).pop();
    if (near) write(near.name, x + 12, y - 10, "left");
  }

  function drawView(frame, view) {
    const at = (point) => view.pixel(frame, point);
    const parts = pieces(frame, at);
    if (!view.left) drawTrail(frame, view);
    for (const { ends, colour, width, edge } of parts) {
      if (edge) stroke(ends, edge, width + 2);
      stroke(ends, colour, width);
    }
    scene.markerNames.forEach((name, marker) => {
      const [fitted, recorded] = [at(scene.markers[0] + marker), at(scene.recorded[0] + marker)];
      if (recorded) circle(recorded, 4.5, "#0072b2", "#ffffff99");
      if (recorded) stroke([fitted, recorded], "#0072b2", 1);
      circle(fitted, 1.5, INK, INK);
      parts.push({ name, ends: [fitted, recorded ?? fitted] });
    });
    drawAxesAndScale(view);
    if (camera.pointer) nameUnderPointer(parts);
  }

  function draw() {
    const frame = slider.valueAsNumber;
    canvas.width = canvas.clientWidth * devicePixelRatio; // which also clears it
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { lineCap: "round", lineJoin: "round", textBaseline: "middle" });
    pen.font = "12px Helvetica, Arial, sans-serif";
    for (const view of scene.views.map(projection)) {
      pen.save();
      pen.beginPath();
      pen.rect(view.left, 0, view.width, view.height);
      pen.clip();
      if (view.left) stroke([[view.left, 0], [view.left, view.height]], "#d9dde2", 2);
      drawView(frame, view);
      pen.restore();
    }
    clock.value = `${times[frame].toFixed(2)} s`;
  }

  function pause() {
    cancelAnimationFrame(animation);
    animation = null;
    play.textContent = "Play";
  }

  function start() {
    const duration = times.at(-1) - times[0];
    let elapsed = times[slider.valueAsNumber] - times[0];
    let before;
    const step = (now) => {
      elapsed = (elapsed + ((now - (before ?? now)) / 1000) * speed.value) % duration;
      before = now;
      slider.value = Math.round((elapsed / duration) * (times.length - 1));
      draw();
      animation = requestAnimationFrame(step);
    };
    animation = requestAnimationFrame(step);
    play.textContent = "Pause";
  }

  play.onclick = () => (animation === null ? start() : pause());
  slider.oninput = () => (pause(), draw());
  for (const button of figure.querySelectorAll(".zoom")) {
    button.onclick = () => ((camera.zoom *= button.value), draw());
  }
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointerleave = () => ((camera.pointer = null), draw());
  canvas.onpointermove = (event) => {
    camera.pointer = [event.offsetX, event.offsetY];
    if (event.buttons) {
      camera.yaw -= event.movementX / 120;
      camera.pitch += event.movementY / 120;
      camera.pointer = null;
    }
    draw();
  };
  slider.value = scene.first;
  new ResizeObserver(draw).observe(canvas);
})(document.currentScript.parentElement);
