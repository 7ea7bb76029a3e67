// Pans and zooms the SVG in a viewport: by dragging, pinching, the wheel and keys.

const [SMALLEST, READABLE, LARGEST] = [0.03, 0.75, 2.5];
const STEPS = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };
const KEYS = { "+": "in", "=": "in", "-": "out", 0: "fit" };
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  // Until its reader moves it, it frames the graph by itself.
  isMoved = false;
  #viewport;
  #pointers = new Map();
  #travel = 0;
  #resizing = new ResizeObserver(() => this.isMoved || this.frame());

  attach(viewport) {
    this.#resizing.disconnect();
    this.#pointers.clear();
    this.#viewport = viewport;
    if (!viewport) return;
    this.#resizing.observe(viewport);
    viewport.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    viewport.onpointerdown = (event) => this.#press(event);
    viewport.onpointermove = (event) => this.#drag(event);
    viewport.onpointerup = viewport.onpointercancel = viewport.onpointerleave = (event) => this.#release(event);
    viewport.onkeydown = (event) => this.#key(event);
    viewport.ondragstart = () => false;
    viewport.addEventListener("click", (event) => this.#travel > 5 && event.preventDefault());
    viewport.addEventListener("focusin", ({ target }) => target.matches("a:focus-visible") && this.reveal(target));
    this.pan(0, 0);
  }

  /** All of the graph if that can be read, and else the surroundings of what matters most. */
  frame(least = READABLE) {
    const { clientWidth, clientHeight } = this.#viewport;
    const { width, height } = this.#svg.viewBox.baseVal;
    this.scale = clamp(Math.min(clientWidth / width, clientHeight / height), least, 1.1);
    const card = this.#svg.querySelector(".chosen") ?? this.#svg.querySelector(".root");
    const corner = (each) => each.transform.baseVal[0].matrix;
    const box = card.querySelector(".body").getBBox();
    // A column's path is shown whole where it fits.
    const lefts = [card, ...this.#svg.querySelectorAll(".card:has(.lit)")].map((each) => corner(each).e);
    const [first, last] = [Math.min(...lefts), Math.max(...lefts)];
    const left = (last - first + box.width) * this.scale <= clientWidth ? (first + last) / 2 : corner(card).e;
    const place = (room, size, middle) =>
      size * this.scale <= room + 1 ? (room - size * this.scale) / 2 : clamp(room / 2 - middle * this.scale, room - size * this.scale, 0);
    [this.x, this.y] = [place(clientWidth, width, left + box.width / 2), place(clientHeight, height, corner(card).f + box.height / 2)];
    this.pan(0, 0);
  }

  get showsAll() {
    const { width, height } = this.#svg.viewBox.baseVal;
    return Math.min(this.#viewport.clientWidth / width, this.#viewport.clientHeight / height) >= READABLE;
  }

  pan(x, y) {
    this.x += x;
    this.y += y;
    this.#svg.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
  }

  /** `how` is in, out or fit. */
  zoom(how) {
    this.glide(true);
    this.isMoved = true;
    if (how === "fit") return this.frame(SMALLEST);
    const { left, top, width, height } = this.#viewport.getBoundingClientRect();
    this.#scaleBy(how === "in" ? 1.3 : 1 / 1.3, left + width / 2, top + height / 2);
  }

  reveal(element) {
    const [inner, outer] = [element.getBoundingClientRect(), this.#viewport.getBoundingClientRect()];
    const shift = (start, end) => Math.max(outer[start] + 24 - inner[start], 0) || Math.min(outer[end] - 24 - inner[end], 0);
    this.pan(shift("left", "right"), shift("top", "bottom"));
  }

  glide(isOn) {
    this.#viewport.classList.toggle("gliding", isOn);
  }

  get #svg() {
    return this.#viewport.firstElementChild;
  }

  /** The point stays where it is. */
  #scaleBy(factor, clientX, clientY) {
    const { left, top } = this.#viewport.getBoundingClientRect();
    const change = clamp(this.scale * factor, SMALLEST, LARGEST) / this.scale;
    this.scale *= change;
    this.pan((clientX - left - this.x) * (1 - change), (clientY - top - this.y) * (1 - change));
  }

  #takeOver() {
    this.isMoved = true;
    this.glide(false);
  }

  #wheel(event) {
    event.preventDefault();
    this.#takeOver();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) return this.pan(-event.deltaX, 0);
    // A pinch on a touchpad arrives as small turns of the wheel, with Ctrl.
    const turn = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 0.01 : 0.002);
    this.#scaleBy(Math.exp(-clamp(turn, -0.3, 0.3)), event.clientX, event.clientY);
  }

  #press(event) {
    if (event.button) return;
    if (!this.#pointers.size) this.#travel = 0;
    this.#pointers.set(event.pointerId, event);
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    const other = [...this.#pointers.values()].find((each) => each !== last);
    const distance = (one, to) => Math.hypot(one.clientX - to.clientX, one.clientY - to.clientY);
    this.#pointers.set(event.pointerId, event);
    // A click may tremble a little.
    if ((this.#travel += distance(event, last)) <= 5) return;
    this.#takeOver();
    this.#viewport.setPointerCapture(event.pointerId);
    this.#viewport.classList.add("dragged");
    if (other) this.#scaleBy(distance(event, other) / (distance(last, other) || 1), other.clientX, other.clientY);
    else this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
  }

  #release(event) {
    this.#pointers.delete(event.pointerId);
    this.#viewport.classList.remove("dragged");
  }

  #key(event) {
    this.#travel = 0;
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in STEPS || event.key in KEYS)) return;
    event.preventDefault();
    if (event.key in KEYS) return this.zoom(KEYS[event.key]);
    this.#takeOver();
    this.pan(...STEPS[event.key]);
  }
}
