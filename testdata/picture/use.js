// Uses the page as a reader would, and writes a verdict at its end.
{
  const all = selector => [...document.querySelectorAll(selector)];
  const frameOf = element => element.getBoundingClientRect();
  const click = element => element.dispatchEvent(new MouseEvent("click", {bubbles: true}));
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const inView = element => overlap(frameOf(element), frameOf(all("main")[0]));
  const expect = (holds, what) => { if (!holds) throw new Error(`expected that ${what}`); };

  const checkPicture = () => {
    expect(all(".node > text").some(inView), "something is in view");
    expect(all(".node > text").every(text => frameOf(text).height >= 10), "text is readable");
    expect(!all("#picture")[0].innerHTML.includes("NaN "), "every position is a number");
    const leaves = all(".node:not(.open) > rect").map(frameOf);
    expect(!leaves.some((a, i) => leaves.slice(i + 1).some(b => overlap(a, b))), "no boxes overlap");
  };

  const use = () => {
    checkPicture();
    if (allInstrs.some(instr => instr.focus))
      expect(all(".marked").some(inView), "the focus is in view");
    else
      expect(!all(".node.open").length, "all is closed at first");
    click(all("#close")[0]);
    const atFirst = all(".node").length;
    expect(atFirst > 0 && atFirst <= 24, "a screen holds the whole");

    let depth = 0;
    for (let closed; (closed = all(depth ? ".chosen .closed" : ".closed")).length; depth++) {
      const before = all(".node").length;
      click(closed.reduce((a, b) => b.box.flops > a.box.flops ? b : a).querySelector("text"));
      expect(all(".node").length > before, "a click opens a box");
      checkPicture();
    }
    const fills = new Set(all(".node > rect").map(rect => rect.getAttribute("fill")));
    expect(fills.size > 1 || !root.flops, "colour shows cost");
    if (depth) click(all(".node.open > text")[0]);
    expect(all(".node").length === atFirst, "a click closes it");

    const {name} = allInstrs.at(-1);
    all("#search")[0].value = name;
    all("#search")[0].dispatchEvent(new Event("input"));
    expect(inView(all(".chosen")[0]) && all("aside")[0].textContent.includes(name), "a search finds");
    expect(all("script").length === 2 && all("b").length === 1, "the module's text stays text");
    return `works: ${allInstrs.length} instructions in ${atFirst} boxes, ${depth} deep`;
  };

  const verdict = document.body.appendChild(document.createElement("output"));
  try {
    verdict.textContent = use();
  } catch (error) {
    verdict.textContent = error.stack.replaceAll("\n", " ");
  }
}
